"""The web page in a real browser. Every test also fails on a console message or a request."""

import json
import re
from pathlib import Path

import pytest
import trouble_lab
from diff_lab import record
from export_lab import export, gpu_trace
from page_lab import CHROMIUM, READY, RichTrace, chromium, data_of, job
from sampled_lab import sampled_training
from test_history import BUSY, PRELUDE
from time_lab import groups, timed

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium: scripts/setup fetches it")

CONTRAST = Path(__file__).with_name("page_contrast.js").read_text()


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def show(lab, tab):
    """Exports a run and opens its page."""
    opened, said, requests = [], [], []
    listeners = {
        "console": lambda message: said.append(message.text),
        "pageerror": lambda error: said.append(error.stack),
        "request": lambda request: requests.append(request.url),
    }

    def visit(run, *options):
        opened.append(export(lab, run, "html", *options).as_uri())
        tab.goto(opened[-1])
        assert tab.locator(READY).count() == 1, said
        return tab

    tab.set_viewport_size({"width": 1200, "height": 800})
    tab.emulate_media(media="screen", color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (said, requests) == ([], opened)


def rows(page, table):
    """The text of each cell, with a space between its parts."""
    lines = page.locator(f'table[aria-label="{table}"] > tbody > tr:not(.detail)').all_inner_texts()
    return [[" ".join(cell.split()) for cell in line.split("\t")] for line in lines]


def names(page, table="Kernels"):
    return [row[0] for row in rows(page, table)]


def totals(page):
    tiles = [text.split("\n") for text in page.locator(".totals > div").all_inner_texts()]
    return {tile[0]: tile[1] for tile in tiles}


def frames(page):
    return page.locator(".flame > *").evaluate_all("all => all.map(each => each.ariaLabel)")


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return focused(page)


def sort_by(page, title):
    page.click(f'table[aria-label="Kernels"] > thead button:text-is("{title}")')
    return names(page)


@pytest.fixture
def small(lab):
    trace = RichTrace()
    step = trace.nested(["step"])
    line = trace.frame(
        trace.frame(step, "train.py", "train", "main", 3),
        "/x/site-packages/torch/nn.py",
        "torch.nn",
        "call",
        9,
    )
    trace.compile(trace.launches("k10", 2, line, [4000, 4000]), "the source of k10", log="warning")
    trace.launches("k9", 1, trace.nested(["inner"], step), [9000])
    trace.launches("_ZN2at6native4fillIfEEvv", 30, trace.calls("cublasSgemm", 4, 5000, "BAD_VALUE"))
    return trace.save(lab.folder / "small.kprof")


def test_a_recorded_run_shows_the_figures_of_its_report(lab, show):
    body = """
        for _ in range(20):
            with kprof.range("step"):
                work("tiny", 60, ns=2000)
                with kprof.range("layer"):
                    work("big", 10, ns=50_000, grid=528)
                driver.cuStreamSynchronize(None)
        kprof.phase("steady")
        run(build(kernel("made", 42)), "made")
    """
    run = timed(lab, body, KPROF_STACKS="python", KPROF_SOURCES=1, JIT_NVRTC=lab.nvrtc())
    page, whole = show(run.folder), run.totals
    shown = totals(page)
    assert shown.pop("Wall time")
    assert shown.pop("GPU busy") == f"{whole['busy_ns'] / whole['wall_ns']:.1%}"
    assert shown == {
        "Launches": f"{whole['launches']:,}",
        "Kernels": "3",
        "GPU time": f"{whole['gpu_ns'] / 1e6:.1f} ms",
        "NVRTC compiles": str(whole["compiles"]),
        "Loads": str(whole["loads"]),
        "Syncs": "20",
    }

    def launches(row):
        return f"{row['launches']:,} {100 * row['launches'] / whole['launches']:.1f}%"

    assert [(row[0], row[1], row[5]) for row in rows(page, "Kernels")] == [
        (kernel["label"], kernel["origin"], launches(kernel)) for kernel in run.report["kernels"]
    ]
    assert rows(page, "Kernels")[0][2:4] == ["50.0 µs", "10.0 ms 80.6%"]
    assert {row[0]: row[4] for row in rows(page, "Origins")} == {
        key: launches(group) for key, group in groups(run, "origin").items()
    }
    assert rows(page, "Operations")[0][1:3] == ["20", "\N{EN DASH}"]
    findings = page.locator("#summary .finding").all_inner_texts()
    assert len(findings) == len(run.report["findings"]) > 0
    assert all("At stake: " in text and "% of the run's " in text for text in findings)
    assert all(
        each["advice"] in text for each, text in zip(run.report["findings"], findings, strict=True)
    )
    assert [re.sub(" · [^·]* idle before$", "", frame) for frame in frames(page)[1:4]] == [
        "step: 12.4 ms (100.0%) · 1,400 launches (99.9%)",
        "layer: 10.0 ms (80.6%) · 200 launches (14.3%)",
        "big: 10.0 ms (80.6%) · 200 launches (14.3%)",
    ]
    events = rows(page, "Compiles and loads")
    assert sorted(row[:3] for row in events if row[1]) == [
        ["made", "late", "compile"],
        ["made", "late", "load"],
    ]
    page.locator("#compiles .strip").last.hover()
    assert page.locator("#compiles .strip").last.get_attribute("title").startswith("made: ")

    page.click('#kernels button:text-is("big")')
    assert rows(page, "Launch configurations") == [["528", "256", "47.9 KiB", "200 100.0%"]]
    ((name, time, _idle, count),) = rows(page, "Range")
    assert (name, time, count) == ("step/layer", "10.0 ms 100.0%", "200 100.0%")
    assert names(page, "Line")[0] in groups(run, "line", "--filter", "big")
    page.click('#kernels button:text-is("made")')
    assert "*x = 42;" in page.inner_text("#kernels pre.source")


def test_the_page_leads_with_a_fault_and_shows_memory(lab, show):
    body = """
        import time
        work("a"); malloc(mib(3))  # holds
        time.sleep(1.2)
        launch(function("bad"), *shape(z=FAULTS_LATE)); sync()
    """
    page = show(trouble_lab.record(lab, body).folder)
    assert "an illegal memory access" in page.inner_text("#summary > :nth-child(2)")
    ((name, _library, live, peak),) = rows(page, "Memory")
    assert (name, live, peak) == (trouble_lab.line(lab, "holds"), "3.0 MiB", "3.0 MiB")
    assert "0 to 3.0 MiB" in page.inner_text("#history")


def test_sorting_keeps_what_was_not_measured_last(show, small):
    page = show(small)
    assert names(page) == ["k9", "k10", "fill<float>"]
    assert rows(page, "Kernels")[2][2:] == ["\N{EN DASH}", "\N{EN DASH}", "30 90.9%"]
    assert totals(page)["GPU time"] == ">17.0 µs"
    assert sort_by(page, "GPU time") == ["k10", "k9", "fill<float>"]
    assert sort_by(page, "Launches") == ["fill<float>", "k10", "k9"]
    assert sort_by(page, "Kernel") == ["fill<float>", "k9", "k10"]
    assert sort_by(page, "Kernel") == ["k10", "k9", "fill<float>"]
    assert page.locator("#kernels th[aria-sort=descending]").all_inner_texts() == ["Kernel"]


def test_search(show, small):
    page = show(small)
    for words, found in {
        "K1": ["k10"],
        "float at::native": ["fill<float>"],
        "_ZN2at": ["fill<float>"],
        "(.*": [],
        " ": ["k9", "k10", "fill<float>"],
    }.items():
        page.fill("[type=search]", words)
        assert names(page) == found
        assert ("Nothing matches" in page.inner_text("#kernels")) == (not found)
    page.click('#origins button:has-text("torch")')
    assert names(page) == ["fill<float>"]
    page.click("text=Show all origins")
    assert len(names(page)) == 3


def test_the_keyboard_alone(show, small):
    page = show(small)
    assert press(page, "Tab", "Tab", "Tab") == "Kernels"
    assert press(page, "/", "k") == "Search kernels"
    assert press(page, "Tab", "Enter", "Enter") == "Kernel"
    assert press(page, *5 * ["Tab"], "Enter") == "k10"
    assert "the source of k10" in page.inner_text("tr.detail")
    assert names(page, "Line") == ["train.py:3"]
    press(page, "Space")
    assert page.locator("tr.detail").count() == 0

    def walk(*keys):
        return press(page, *keys).split(":")[0]

    assert walk(*8 * ["Tab"]) == "All launches"
    assert walk("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight") == "k10"
    assert walk("ArrowLeft", "Enter") == "inner"
    assert [frame.split(":")[0] for frame in frames(page)] == [
        "All launches",
        "step",
        "inner",
        "k9",
    ]
    assert walk("ArrowUp") == "step"
    assert walk("Escape") == "All launches"
    assert len(frames(page)) == 5


def test_the_views_of_the_flame_graph(show, small):
    page = show(small)

    def path_to(kernel):
        page.click(f'.flame > [aria-label^="{kernel}"]')
        return [frame.split(": ")[0] for frame in frames(page)[1:]]

    page.click('[aria-label=Width] :text("Launches")')
    widths = [
        page.locator(f'.flame > :text-is("{name}")').bounding_box()["width"]
        for name in ["step", "All launches"]
    ]
    assert widths[0] / widths[1] == pytest.approx(3 / 33, abs=0.001)
    page.click('[aria-label=Levels] :text("Stacks")')
    assert path_to("k10") == ["train.main (train.py:3)", "k10"]
    assert page.inner_text(".flame > :nth-child(2)") == "main train.py:3"
    page.check("text=Framework frames")
    assert path_to("k10") == ["train.main (train.py:3)", "torch.nn.call (torch/nn.py:9)", "k10"]
    page.click('[aria-label=Levels] :text("Together")')
    assert path_to("fill") == ["cublasSgemm", "fill<float>"]
    assert rows(page, "Library calls") == [
        ["cublasSgemm", "1 BAD_VALUE", "4", "30", "5.0 µs 100.0%"]
    ]


@pytest.mark.parametrize(("scheme", "other"), [("light", "Dark"), ("dark", "Light")])
def test_both_schemes_are_legible_and_print_is_light(show, small, tab, scheme, other):
    def is_light():
        contrast, lightness = tab.evaluate(CONTRAST)
        assert contrast >= 4.5
        return lightness > 0.5

    tab.emulate_media(color_scheme=scheme)
    page = show(small)
    page.click('#kernels button:text-is("k10")')
    assert is_light() == (scheme == "light")
    page.click(f"text={other} theme")
    assert is_light() == (scheme == "dark")
    page.emulate_media(media="print")
    assert is_light()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize("with_command", [True, False])
def test_the_title_is_the_command_that_was_typed(lab, show, with_command):
    (lab.folder / "job.sh").write_text(f"for i in 1 2 3; do {lab.programs}/kernels a 1; done")
    typed = ["sh", "job.sh", "größe: 'all'"]
    run = lab.kprof("run", "--", *typed) if with_command else lab.run(*typed)
    page = show(run.folder)
    assert page.inner_text("h1") == " ".join(typed)
    assert page.title() == " ".join(typed) + " · kprof"


def test_hostile_text_stays_text(lab, show):
    text = '</script><!--<script>console.log(1)</script><img src=x> &lt; `"@data@\u2028\u202e\x1b'
    raw, shown = text.encode() + b"\xff", text[:-3] + r"\xe2\x80\xa8\xe2\x80\xae\x1b\xff"
    long = "x" * 512 * 1024
    trace = RichTrace(command=b"app " + raw, host=raw)
    context = trace.frame(trace.nested([raw, "__proto__", long]), raw, raw, raw, 1)
    trace.compile(trace.launches(raw, 9, context), raw, options=[raw], log=raw)
    trace.launches(long, 2, trace.calls(raw, 1, 1, raw))
    trace.launches("constructor", 1)
    page = show(trace.save(lab.folder / "a.kprof"))
    assert page.inner_text("h1") == f"app {shown}"
    assert frames(page)[1].startswith(f"{shown}: 9 launches")
    assert names(page, "Library calls") == [shown]
    for section in ["kernels", "compiles"]:
        page.locator(f"#{section} .opener").first.click()
        assert page.locator(f"#{section} pre").last.text_content() == shown
    page.locator("#kernels .opener").nth(1).click()
    assert page.locator("#kernels pre").last.text_content() == long
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert not overflows(page)


def test_the_policy_lets_no_other_script_run(lab, tab, small):
    file = export(lab, small, "html")
    file.write_text(file.read_text().replace("<footer>", "<script>window.ran = 1</script><footer>"))
    tab.goto(file.as_uri())
    assert (tab.locator(READY).count(), tab.evaluate("window.ran")) == (1, None)


def test_an_empty_run_says_how_to_get_each_section(lab, show):
    page = show(RichTrace(gpu_time=False).save(lab.folder / "a.kprof"))
    assert (totals(page)["Launches"], totals(page)["GPU time"]) == ("0", "Not measured")
    text = page.inner_text("main")
    for advice in ["--gpu-time", "kprof doctor", "--stacks", "kprof.range", "--calls", "torchrun"]:
        assert advice in text
    assert not re.search("NaN|undefined|null|Not exact", text)


def test_lower_bounds_and_filters_are_said_first(lab, show, small):
    (lab.folder / "bad.kprof").write_text("no trace")
    page = show(lab.folder, "--filter", "k9")
    assert (totals(page)["Launches"], names(page)) == ("≥ 33", ["k9"])
    notes = page.inner_text("#summary .inexact")
    assert all(words in notes for words in ["Not exact", "bad.kprof", "match “k9”"])
    assert "“nothing”" in show(small, "--filter", "nothing").inner_text(".notes")


def test_what_did_not_run_and_one_name_with_two_sources(lab, show):
    trace = RichTrace(gpu_time=False)
    symbol = trace.launches("twin", 1)
    for number, source in enumerate(["first source", "first source", "second source"]):
        trace.compile(symbol, source, ns=1000 * (number + 1))
    trace.compile(trace.text("broken"), "bad source", log="error: expected a ;")
    trace.cell(trace.record(10, "IiI", symbol, 1, 0), 4, outcome=3)
    trace.cell(trace.kernel("recorded")[0], 2, outcome=2)
    page = show(trace.save(lab.folder / "a.kprof"))
    assert totals(page)["Launches"] == "1"
    assert "4 failed launches" in page.inner_text(".notes")
    assert rows(page, "Failed launches") == [["twin", "CUDA_ERROR_INVALID_VALUE", "4"]]
    assert "Capturing 2 launches" in page.inner_text("#kernels")

    page.click('#kernels button:text-is("twin")')
    for opener in page.locator("[aria-label=Sources] .opener").all():
        opener.click()
    assert page.locator("#kernels .source").all_inner_texts() == ["second source", "first source"]
    page.click('#compiles tr:has(:text-is("failed"))')
    assert page.locator("#compiles .source").all_inner_texts() == [
        "error: expected a ;",
        "bad source",
    ]


def test_a_thousand_ranks(lab, show):
    page = show(job(lab.folder / "job", 1024, odd=700))
    assert page.inner_text("#summary .finding").split("\n\n") == [
        "Rank 700 differs",
        "Rank 700 has 3 launches more and 1 launch fewer than the median of 1,024 "
        "ranks, in 2 kernels.",
        "c",
    ]
    assert rows(page, "Ranks")[0][:2] == ["700", "node87"]
    assert [(row[0], row[1], row[-1]) for row in rows(page, "Launches by rank")] == [
        ("c", "0", "3"),
        ("b", "5", "4"),
        ("a", "10", "10"),
    ]
    page.fill("#ranks input", "700, 1023")
    assert rows(page, "Launches by rank")[0] == ["c", "3", "0"]
    page.fill("#ranks input", "1024")
    assert "There is no rank 1024." in page.inner_text("#ranks")


def test_ranks_that_agree(lab, show):
    page = show(job(lab.folder / "job", 2, odd=None))
    assert "All 2 ranks have the same launch counts." in page.inner_text("#ranks")
    assert rows(page, "Launches by rank") == [["a", "10", "10"], ["b", "5", "5"]]


def test_many_kernels_and_a_deep_stack_are_drawn_in_parts(lab, show):
    trace = RichTrace()
    # With hundreds of different numbers, they would all be folded to "level #".
    trace.launches("deep", 1000, trace.nested(f"level {depth % 100}" for depth in range(2000)))
    for number in range(1000):
        trace.launches(f"k{number}", 1)
    page = show(trace.save(lab.folder / "a.kprof"))
    assert "Although it was requested" in page.inner_text(".totals")
    assert page.inner_text("#kernels [role=status]") == "15 of 1,001"
    page.click('#kernels :text("Show more")')
    assert (len(names(page)), focused(page)) == (115, names(page)[15])
    page.fill("[type=search]", "k999")
    assert names(page) == ["k999"]

    assert len(frames(page)) == 42
    assert "1,000 too narrow to draw: 1,000 launches (50.0%)" in frames(page)
    page.click('.flame > :text-is("level 38")')
    assert frames(page)[-1].startswith("level 74:")


def test_a_phone_needs_no_sideways_scrolling(show, small, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    page = show(small)
    page.click('#kernels button:text-is("k10")')
    assert not overflows(page)


def test_the_report_can_be_saved(lab, show):
    trace = gpu_trace(lab.folder / "a.kprof")
    page = show(trace)
    with page.expect_download() as download:
        page.click("footer button")
    assert json.loads(download.value.path().read_text()) == lab.report(trace)


def test_a_kernels_details_have_its_resources(lab, show):
    page = show(lab.run("resources", "given", "median", 128, 744, 0, 256, 0, 1).folder)
    page.locator("#kernels tbody button").first.click()
    shown = page.locator("dl.facts").inner_text()
    for words in "Registers per thread: 128", "per thread: 744 B", "25.0%", "limited by: registers":
        assert words in shown


def test_sampled_times_have_errors_and_graphs_and_idle_time_have_rows(lab, show):
    run = sampled_training(lab)
    page, report = show(run), lab.report(run, "--by", "origin")
    whole, dash = report["totals"], "\N{EN DASH}"
    assert list(totals(page))[:2] == ["Wall time", "GPU busy"]
    assert totals(page)["GPU busy"] == f"{100 * whole['busy_ns'] / whole['wall_ns']:.1f}%"

    def assert_error(text, row):
        sign, number, unit = text.split()
        scale = {"µs": 1e3, "ms": 1e6}[unit]
        assert (sign, float(number)) == ("±", pytest.approx(row["gpu_error_ns"] / scale, abs=0.051))

    kernels = {row[0]: row for row in rows(page, "Kernels")}
    (graph,) = report["graphs"]
    assert (kernels["in_graph"][3:5], kernels[graph["label"]][6]) == ([dash, dash], dash)
    for row in [graph, *report["kernels"]]:
        if row["gpu_ns"]:
            assert_error(kernels[row["label"]][4], row)
    origins = {row[0]: row for row in rows(page, "Origins")}
    assert len(origins) == len(report["groups"]) == 2
    for group in report["groups"]:
        assert_error(origins[group["key"]][3], group)

    assert names(page, "Idle time")[0] == "train.py:6"
    assert [frame.split(":")[0] for frame in frames(page)[1:]] == [
        *("forward", "matmul", "embed"),
        *("decode", graph["label"]),
    ]
    page.click('#flame button:text-is("Stacks")')
    assert all("±" in frame and " launches (" not in frame for frame in frames(page)[1:])
    page.click('#flame button:text-is("Idle before")')
    assert "train.py:6" in frames(page)[1]
    page.click(f'#kernels button:text-is("{graph["label"]}")')
    by_line = lab.report(run, "--by", "line", "--filter", graph["label"])["groups"]
    (replay_line,) = (group["key"] for group in by_line)
    assert [(row[0], row[-1]) for row in rows(page, "Line")] == [(replay_line, dash)]
    assert page.evaluate(CONTRAST)[0] >= 4.5
    page.set_viewport_size({"width": 360, "height": 700})
    assert not overflows(page)


def test_the_history_is_drawn_as_rates_with_the_top_kernels(lab, show, clock):
    body = PRELUDE + BUSY + "at(9); go('a', 20)"
    run = record(lab, body, **clock)
    page = show(run)
    assert page.locator("#history .series > :first-child").all_inner_texts() == [
        *("Launches", "Syncs", "Memcpys", "Compiles")
    ]

    def shown():
        return page.locator(".top-kernels > *").all_inner_texts()

    assert shown() == ["a", "20 launches"]
    page.focus("#history figure")
    press(page, "Home", "ArrowRight")
    assert shown() == ["a", "10 launches"]
    press(page, "ArrowRight")
    assert (shown(), "for 3.00 s" in page.inner_text(".interval h3")) == ([], True)
    plot = page.locator("#history .plot").first
    plot.hover(position={"x": plot.bounding_box()["width"] * 4.5 / 9, "y": 5})
    assert shown() == ["a", "2 launches", "b", "1 launch", "late", "1 launch"]
    assert "Compiles 1 (1/s)" in page.inner_text(".interval")
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(CONTRAST)[0] >= 4.5

    page = show(run, "--filter", "late")
    assert shown() == []
    assert "only the 3.00 s from" in show(run, "--last", "3s").inner_text("#summary")


def test_a_long_history_has_few_intervals_and_equal_rates_have_equal_heights(lab, show, clock):
    body = PRELUDE + "for second in range(1, 3001):\n    at(second); go('a', 4)"
    page = show(record(lab, body, **clock))
    intervals = data_of(lab.folder / "out.html", "details")["history"]
    assert sum(each["launches"] for each in intervals) == 12_000
    assert len({each["ns"] for each in intervals}) > 2
    assert 10 < len(intervals) <= 240
    tops = re.findall(r"V([\d.]+)H", page.get_attribute("#history .bars", "d"))
    assert page.inner_text("#history .series .muted") == "0 to 5/s"
    assert set(tops[1:-1]) == {"200.0"}


def test_a_trace_with_no_history_has_no_chart_and_is_still_exact(show, small):
    page = show(small)
    assert page.locator('#history, [href="#history"], .inexact').count() == 0
    assert "Wall time" not in totals(page)
    assert "history" not in page.inner_text("#summary")
