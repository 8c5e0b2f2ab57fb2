"""In a long run, what is frequent keeps its detail and what never repeats is folded."""

import pytest
import time_lab
from diff_lab import record, save, serving
from export_lab import export, select

MIB = 1 << 20
PRELUDE = """
import base64, random, string, uuid
random.seed(1)

def at_grid(name, grid, times=1, stream=None):
    for _ in range(times):
        ok(driver.cuLaunchKernel(function(name), grid, 1, 1, 32, 1, 1, 0, stream, None, None))

def inside(name, times=1):
    push(name); go("work", times); pop()

def capture(launches):
    for name, _ in launches:
        function(name)
    stream, graph = made_by(driver.cuStreamCreate, 1), c_void_p()
    ok(driver.cuStreamBeginCapture_v2(stream, 0))
    for name, grid in launches:
        at_grid(name, grid, stream=stream)
    ok(driver.cuStreamEndCapture(stream, byref(graph)))
    ok(driver.cuStreamDestroy_v2(stream))
    return graph

def instantiate(launches):
    return made_by(driver.cuGraphInstantiateWithFlags, capture(launches), c_uint64(0))
"""


def run(lab, body, **options):
    return record(lab, PRELUDE + body, **options)


def size_of(folder):
    return sum(trace.stat().st_size for trace in folder.glob("*.kprof"))


def groups(lab, folder, key, *options):
    report = lab.report(folder, "--by", key, *options)
    assert report["exact"], report["notes"]
    return {group["key"]: group["launches"] for group in report["groups"]}


def has_note(report, words):
    return any(words in note for note in report["notes"])


@pytest.mark.parametrize(("warm_up", "may_be_folded"), [(40, 0), (20_000, 16)])
def test_a_frequent_grid_is_kept_after_any_warm_up(lab, warm_up, may_be_folded):
    body = f"for grid in range({warm_up}): at_grid('work', 100 + grid)\nat_grid('work', 7, 100_000)"
    folder = run(lab, body)
    report = lab.report(folder)
    first = report["kernels"][0]["shapes"][0]
    assert first["grid"] == [7, 1, 1]
    assert 100_000 - may_be_folded <= first["launches"] <= 100_000
    assert report["totals"]["launches"] == 100_000 + warm_up
    assert has_note(report, "launch configurations") == bool(may_be_folded)
    assert size_of(folder) < MIB


def test_a_busy_stream_is_kept_after_many_short_lived_ones(lab):
    body = """
function("work")
for _ in range(5000):
    go("work", 3, stream := made_by(driver.cuStreamCreate, 1))
    ok(driver.cuStreamDestroy_v2(stream))
go("work", 50_000, made_by(driver.cuStreamCreate, 1))
"""
    (busiest, launches), *rest = groups(lab, run(lab, body), "stream").items()
    assert (busiest != "other", launches >= 49_990, len(rest) < 400) == (True, True, True)


@pytest.mark.parametrize("steps", [3, 1000])
def test_emit_nvtx_gives_one_row_for_each_kind_of_operator(lab, steps):
    body = f"""
for step in range({steps}):
    for kind in range(46):
        op = "aten::" + string.ascii_letters[kind] + ["_add", "_conv2d"][kind % 2]
        seq = f", seq = {{step * 46 + kind}}" * ((step + kind) % 3 > 0)
        inside(f"{{op}}{{seq}}, op_id = {{44297 + step * 99 + kind}}", 2)
"""
    rows = groups(lab, run(lab, body), "range")
    assert list(rows.values()) == 46 * [2 * steps]
    assert "aten::b_conv2d" in rows


def test_emit_nvtx_keeps_the_shapes(lab):
    name = "aten::mm, seq = 7, op_id = 9, sizes = [[8, 16], [16, 4]], input_op_ids = [[(3,0)], ()]"
    assert groups(lab, run(lab, f"inside({name!r})"), "range") == {
        "aten::mm, sizes = [[8, 16], [16, 4]]": 1
    }


@pytest.mark.parametrize(
    ("layers", "sizes", "rounds"), [(32, 1000, 1), (64, 700, 2), (100, 200, 1)]
)
def test_layers_stay_apart_while_input_sizes_fold(lab, layers, sizes, rounds):
    body = f"""
for size in {rounds} * random.sample(range(1, 9000), {sizes}):
    for layer in range({layers}):
        name = {{"Module": f"model.layers.{{layer}}", "Inputs": [[size, 4096]]}}
        inside(str(name), 4 if layer == 7 else 1)
"""
    folder = run(lab, body)
    name = "{{'Module': 'model.layers.{}', 'Inputs': [[#, 4096]]}}".format
    expected = {name(layer): sizes * rounds for layer in range(layers)}
    assert groups(lab, folder, "range") == expected | {name(7): 4 * sizes * rounds}
    seventh = lab.report(folder, "--range", "*layers.7'*")
    assert (seventh["totals"]["launches"], seventh["exact"]) == (4 * sizes * rounds, True)
    assert size_of(folder) < 4 * MIB


IDS = {
    "counter": "str(step)",
    "uuid": "str(uuid.UUID(int=random.getrandbits(128)))",
    "hex": "f'{random.getrandbits(64):x}'",
    "short hex": "f'{random.getrandbits(24):06X}'",
    "pointer": "hex(random.getrandbits(48))",
    "base62": "''.join(random.choices(string.ascii_letters + string.digits, k=12))",
    "base64": "base64.b64encode(random.randbytes(16)).decode()",
    "base64url": "base64.urlsafe_b64encode(random.randbytes(15)).decode()",
    "base36": "''.join(random.choices(string.ascii_lowercase + string.digits, k=8))",
    "time": "f'2026-01-01T{step // 3600:02}:{step // 60 % 60:02}:{step % 60:02}.250'",
    "address": "'10.{}.{}.{}:80'.format(*random.randbytes(3))",
    "float": "f'{random.random():.6e}'",
    "letters": "''.join(random.choices(string.ascii_lowercase, k=10))",
}


@pytest.mark.parametrize("requests", [600, 20_000])
@pytest.mark.parametrize("spelling", IDS)
def test_ids_of_any_spelling_leave_one_row(lab, spelling, requests):
    body = f"""
for step in range({requests}):
    push("request " + {IDS[spelling]})
    for layer in range(3):
        inside(f"layer {{layer}}", 1 + layer)
    pop()
"""
    folder = run(lab, body)
    expected = {f"request #/layer {layer}": requests * (1 + layer) for layer in range(3)}
    assert groups(lab, folder, "range") == expected | {"request #": 0}
    assert has_note(lab.report(folder), "folded into #")
    assert size_of(folder) < 2 * MIB


@pytest.mark.parametrize("spelling", ["uuid", "hex"])
def test_a_prefix_that_is_joined_to_an_id_stays(lab, spelling):
    an_id = IDS["uuid"] if spelling == "uuid" else "random.randbytes(6).hex()"
    body = f"for _ in range(2000): inside('req' + {an_id}); inside('task' + {an_id}, 2)"
    assert groups(lab, run(lab, body), "range") == {"req#": 2000, "task#": 4000}


def test_words_with_digits_are_no_ids(lab):
    names = [
        model + part
        for model in ["Qwen2", "Wav2Vec2", "test_conv3d", "MaxPool2D"]
        for part in ["Model", "Attention", "MLP", "RMSNorm", "Backward0"]
    ]
    body = f"for name in {names}: inside(name)\nfor _ in range(200): inside({IDS['uuid']})"
    assert groups(lab, run(lab, body), "range") == dict.fromkeys(names, 1) | {"#": 200}


@pytest.mark.parametrize("steps", [200, 3000])
def test_a_programs_own_number_sign_is_no_folded_part(lab, steps):
    names = ["Optimizer.step#SGD.step", "Optimizer.step#Adam.step", "GPU #0", "GPU #1", "C# a"]
    body = f"""
for name in {names}: inside(name)
for step in range({steps}): inside(f"ProfilerStep#{{step}}")
"""
    expected = dict.fromkeys(names, 1) | {"ProfilerStep##": steps}
    assert groups(lab, run(lab, body), "range") == expected


def test_hundreds_of_operators_stay_apart(lab):
    body = """
kinds = [''.join(random.choices(string.ascii_lowercase, k=9)) for _ in range(900)]
for kind in 3 * kinds:
    inside("aten::" + kind)
"""
    assert list(groups(lab, run(lab, body), "range").values()) == 900 * [3]


def test_sizes_that_repeat_by_chance_leave_no_rows(lab):
    body = "for _ in range(500): inside(f'prefill {random.randrange(2000)}')"
    assert groups(lab, run(lab, body), "range") == {"prefill #": 500}


def test_new_names_stay_apart_after_two_counters_filled_the_tree(lab):
    body = """
for epoch in range(300):
    for step in range(500):
        push(f"epoch {epoch} step {step} train"); pop()
for layer in range(80):
    inside(f"eval layer {layer}")
"""
    rows = groups(lab, run(lab, body), "range")
    assert rows.items() >= {f"eval layer {layer}": 1 for layer in range(80)}.items()


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0, 20), (0, 2000), (0, 50)], {"step #": 2070}),
        ([(0, 100), (100, 200), (200, 300)], {"step #": 300}),
        (3 * [(0, 300)], {"step #": 900}),
        (3 * [(0, 2)], {"step 0": 3, "step 1": 3}),
    ],
)
def test_the_processes_of_a_run_are_folded_alike(lab, spans, expected):
    for span in spans:
        folder = run(lab, f"for step in range{span}: inside(f'step {{step}}')", KPROF_OUT="out")
    assert groups(lab, folder, "range") == expected


def test_ids_fold_below_numbers_that_repeat(lab):
    body = "for request in range(300): inside(f'worker {request % 30} request {request}')"
    assert groups(lab, run(lab, body), "range") == {f"worker {n} request #": 10 for n in range(30)}


def test_a_number_that_follows_an_id_stays(lab):
    body = """
for request in range(1000):
    for layer in range(64):
        inside(f"req_{request}_{layer}")
"""
    assert groups(lab, run(lab, body), "range") == {f"req_#_{n}": 1000 for n in range(64)}


def test_a_frequent_value_among_ids_stays_apart(lab):
    body = """
for step in range(5000):
    inside(f"batch of {1000 + step}")
for step in range(5000):
    inside("batch of 64")
"""
    rows = groups(lab, run(lab, body), "range")
    assert rows.keys() == {"batch of #", "batch of 64"}
    assert rows["batch of 64"] >= 4990


def test_a_short_run_keeps_its_numbers(lab):
    folder = run(lab, "for step in range(20): inside(f'step {step}')")
    assert groups(lab, folder, "range") == {f"step {step}": 1 for step in range(20)}
    assert not has_note(lab.report(folder), "folded")


def test_asking_for_a_folded_name_gives_a_lower_bound(lab):
    folder = run(lab, "for step in range(2000): inside(f'step {step}')")
    report = lab.report(folder, "--range", "step 1*")
    assert not report["exact"]
    assert has_note(report, "lower bound")
    assert lab.report(folder, "--range", "step *")["totals"]["launches"] == 2000


def test_a_phase_for_each_step(lab):
    steps = 100_000 if lab.sanitized else 1_000_000
    body = f"""
phase("warm-up"); go("work", 5)
for step in range({steps}):
    phase(f"step {{step}}"); go("work")
phase("shutdown"); go("work", 3)
"""
    folder = run(lab, body)
    assert groups(lab, folder, "phase") == {"warm-up": 5, "step #": steps, "shutdown": 3}
    assert size_of(folder) < MIB


def test_since_follows_names_that_were_folded_after_the_saved_report(lab):
    with serving(lab) as server:
        server.do(PRELUDE + "for step in range(20): inside(f'step {step}')")
        saved = save(lab, "early.json", server.folder, "--by", "range")
        server.do("for step in range(20, 3000): inside(f'step {step}')")
        assert groups(lab, server.folder, "range", "--since", saved) == {"step #": 2980}


@pytest.mark.parametrize(("graphs", "kernels"), [(30, 400), (200, 1000)])
def test_many_large_graphs_keep_their_detail(lab, graphs, kernels):
    body = f"""
graphs = [instantiate([(f"k{{node % 40}}", 1 + size + node // 40) for node in range({kernels})])
          for size in range({graphs})]
phase("serve")
for graph in 3 * graphs:
    ok(driver.cuGraphLaunch(graph, None))
"""
    folder = run(lab, body, KPROF_TIMELINE=1)
    report = lab.report(folder, "--phase", "serve")
    assert report["exact"]
    assert not has_note(report, "folded")
    assert report["totals"]["graph_launches"] == 3 * graphs
    assert report["totals"]["launches"] == 3 * graphs * kernels
    assert all(shape["grid"] for kernel in report["kernels"] for shape in kernel["shapes"])
    kinds = dict(select(export(lab, folder, "sqlite"), EVENTS_BY_KIND))
    assert kinds["graph launch"] == 3 * graphs


EVENTS_BY_KIND = """SELECT kind, count(*) FROM host_events JOIN subjects s ON s.id = subject
                    GROUP BY kind"""


def test_a_graph_that_gets_new_grids_at_each_step(lab):
    body = """
launches = lambda step: [(f"k{node}", 1 + step) for node in range(64)]
graph = instantiate(launches(0))
phase("serve")
for step in range(2000):
    newer = capture(launches(step))
    ok(driver.cuGraphExecUpdate_v2(graph, newer, ctypes.create_string_buffer(64)))
    ok(driver.cuGraphDestroy(newer))
    ok(driver.cuGraphLaunch(graph, None))
"""
    folder = run(lab, body, KPROF_TIMELINE=1)
    report = lab.report(folder, "--phase", "serve")
    assert report["exact"]
    assert (report["totals"]["graph_launches"], report["totals"]["launches"]) == (2000, 128_000)
    assert not has_note(report, "KPROF_MAX_MB")
    assert dict(select(export(lab, folder, "sqlite"), EVENTS_BY_KIND))["graph launch"] == 2000


def test_busy_streams_past_the_budget_do_not_miss_the_cache_at_every_launch(lab):
    """Each miss takes the lock, and here asks the driver about the stream."""
    body = """
        arguments = function("k"), 1, 1, 1, 32, 1, 1, 0
        for _ in range(240):
            for stream in 1000 * [new_stream(), new_stream()]:
                driver.cuLaunchKernel(*arguments, stream, None, None)
    """
    done = time_lab.program(lab, body, STANDIN_TALLY_STREAM_IDS=1)
    assert done.launches == {"k": 480_000}
    assert 480 <= done.tally["cuStreamGetId()"] < 15_000
