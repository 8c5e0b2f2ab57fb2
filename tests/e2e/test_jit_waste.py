"""What `kprof jit` points out: repeats, unused code, variants and vague names."""

from jit_lab import columns, ledger, script, table


def test_repeats_need_the_same_source_and_options(lab):
    body = """
        run(build(kernel("fill"), name="/tmp/1/a.cu"), "fill")
        build(kernel("fill"), name="/tmp/2/a.cu")
        build(kernel("fill"), ARCH, "-DOTHER")
        build(kernel("fill", 2))
    """
    run = script(lab, body)
    jit = ledger(run)
    assert columns(jit["compiles"], "repeat") == [False, True, False, False]
    assert jit["waste"]["repeated"] == {"count": 1, "ns": columns(jit["compiles"], "ns")[1]}
    assert "Repeated, with the same source and options: 1 (" in table(run)


def test_repeats_across_processes(lab):
    body = """
        for _ in range(3):
            if os.fork() == 0:
                run(build(kernel("fill")), "fill", 2)
                os._exit(0)
            os.wait()
    """
    jit = ledger(script(lab, body))
    assert columns(jit["compiles"], "repeat", "launches") == [(False, 2), (True, 2), (True, 2)]
    assert len(set(columns(jit["compiles"], "pid"))) == 3


def test_never_launched(lab):
    body = """
        run(build(kernel("used")), "used")
        load(build(kernel("only_loaded")))
        build(kernel("only_compiled"))
        build(kernel("never_linked"), ARCH, "-dlto", output="LTOIR")
    """
    run = script(lab, body)
    jit = ledger(run)
    assert columns(jit["compiles"], "never_launched") == [False, True, True, True]
    wasted = sum(columns(jit["compiles"], "ns")[1:])
    assert jit["waste"]["never_launched"] == {"count": 3, "ns": wasted}
    assert list(run.kernels) == ["used"]
    assert "Compiled and never launched: 3 (" in table(run)


def test_a_probe_with_no_kernel_is_told_apart(lab):
    run = script(lab, 'build(""); build("__device__ int x;")')
    waste = ledger(run)["waste"]
    assert (waste["no_kernels"]["count"], waste["never_launched"]["count"]) == (2, 0)
    assert table(run).count("empty source") == table(run).count("no kernels") == 1


def test_one_name_with_many_variants(lab):
    body = """
        for n in range(3):
            run(build(kernel("by_option", "N"), ARCH, f"-DN={n}"), "by_option")
            run(build(kernel("by_source", n)), "by_source")
            run(build(kernel("just_two", n % 2)), "just_two")
        for n in range(4):
            run(ptx("ready_made") + b" " * n, "ready_made")
    """
    run = script(lab, body)
    jit = ledger(run)
    many = [(row["symbol"], row["variants"]) for row in jit["waste"]["many_variants"]]
    assert many == [("ready_made", 4), ("by_option", 3), ("by_source", 3)]
    assert [(row["symbol"], row["sources"]) for row in jit["vague_names"]] == [("by_source", 3)]
    assert "many variants: ready_made (4 variants), by_option (3 variants)," in table(run)


def test_names_that_tell_nothing(lab):
    run = lab.run("kernels", "kernel", 3, "triton_", 2, "_Z6kernelPf", 1, "blur_rows", 1)
    vague = [row["symbol"] for row in ledger(run)["vague_names"]]
    assert vague == ["kernel", "triton_", "_Z6kernelPf"]
    assert "Names that tell nothing: " in table(run)
