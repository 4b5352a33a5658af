"""The files that `tilec profile` reads and writes: device descriptions, traces and pages."""

import json
import re
from itertools import pairwise

import pytest
from profiling import Page, flag, load, profile_arguments, read_report, store, tracks_of

ADD = "vadd.f32 0, 0, 0, 8, 1, 1, 1, 8, 8, 8"
ROUND_TRIP = [load(2048), *flag("mte2", "v"), ADD, *flag("v", "mte3"), store(2048)]
ODD_TEXT = '</script><!-- <b> & "引号" \\ @LAUNCH@'


def repeated(times):
    ending = ["pipe_barrier all", "%n = sub %n, 1", "jump_if %n, again"]
    return [f"%n = move {times}", "again:", *ROUND_TRIP, *ending]


@pytest.fixture
def timelines(tilec, tmp_path):
    def run(*arguments):
        files = ["--trace", "t.json", "--html", "t.html"]
        report = read_report(tilec(*profile_arguments(tmp_path, *arguments), *files).stdout)
        events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
        return report, events, Page((tmp_path / "t.html").read_text())

    return run


@pytest.mark.parametrize("times, blocks", [(3, 2), (400, 48), (6000, 1), (5, 1024)])
def test_timelines_agree_with_the_report_and_stay_small(timelines, tmp_path, times, blocks):
    report, events, page = timelines(repeated(times), blocks, {"vector_cores": blocks})
    tracks = tracks_of(events)
    assert len(tracks) == 4 * blocks
    assert sum(map(len, tracks.values())) <= 40000
    assert (tmp_path / "t.html").stat().st_size < 2e6
    for (core, pipe), slices in tracks.items():
        # Perfetto needs slices that nest or stay apart, in whole nanoseconds.
        assert all(round(1e3 * (b["ts"] - a["ts"] - a["dur"])) >= 0 for a, b in pairwise(slices))
        busy = sum(each["args"]["cycles"] for each in slices)
        assert busy == pytest.approx(report.busy[pipe], abs=0.5 + 0.05 * len(slices))
        index = int(core.split()[1])
        bars = page.launch["cores"][index][page.launch["names"][index][1:].index(pipe)]
        assert sum(bar[2] for bar in bars) == pytest.approx(busy)
        if pipe != "s":
            assert sum(each["args"].get("merged", 1) for each in slices) == times
    end = max(each[-1]["ts"] + each[-1]["dur"] for each in tracks.values())
    assert end == pytest.approx(report.cycles / 1850, abs=0.002)

    counter = [event for event in events if event["ph"] == "C"]
    area = sum((b["ts"] - a["ts"]) * a["args"]["% of bandwidth"] for a, b in pairwise(counter))
    assert area / 100 * 1600e3 == pytest.approx(4096 * times * blocks, rel=0.02)


def test_a_slice_names_its_instruction_and_line(timelines):
    _, events, _ = timelines(ROUND_TRIP)
    (only,) = tracks_of(events)["core 0 (slowest)", "mte3"]
    assert only["name"] == "copy_ubuf_to_gm"
    assert (only["args"]["line"], only["args"]["bytes"]) == ("k.s:11", 2048)


def test_users_text_stays_text(timelines):
    quoted = json.dumps(ODD_TEXT, ensure_ascii=False)
    lines = [f".source {quoted}", f'.line 1:1 {quoted[:-1]}\\xff"', ADD]
    _, events, page = timelines(lines, 1, {"name": ODD_TEXT})
    assert page.launch["lines"][0]["text"] == ODD_TEXT + "\ufffd"
    assert ODD_TEXT in page.launch["report"].splitlines()[0]
    assert {e["args"]["line"] for e in events if e["ph"] == "X"} == {f"{ODD_TEXT}:1"}
    assert page.tags == timelines([])[2].tags
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)


def test_a_trace_on_standard_output_is_alone_there(tilec, tmp_path):
    result = tilec(*profile_arguments(tmp_path, ROUND_TRIP), "--trace", "-")
    assert json.loads(result.stdout)["traceEvents"]
    assert read_report(result.stderr).cycles > 0


@pytest.mark.parametrize(
    "lines, page, cause",
    [
        (['trap "no"'], "t.html", "no"),
        ([ADD], "missing/t.html", "cannot write missing/t.html"),
        ([ADD], "./device.json", "it is the device's description"),
    ],
)
def test_a_failure_writes_nothing(tilec, tmp_path, lines, page, cause):
    arguments = profile_arguments(tmp_path, lines)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = tilec(*arguments, "--trace", "t.json", "--html", page, status=1)
    assert cause in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_description_reads_back_however_it_was_saved(tilec, tmp_path):
    printed = tilec("profile", "--device", "910B4").stdout
    saved = "\ufeff// 设备\n" + printed.replace(": 40,", ": 40.0, // 核")
    (tmp_path / "d.json").write_text(saved, newline="\r\n")
    assert tilec("profile", "--device", "d.json").stdout == printed


BASE = '{"base": "910B1",\n'
MALFORMED = [
    ("", "1:1", "not valid JSON"),
    ("[]", "1:1", "expected an object"),
    ('{"clock_mhz": 1}', "1:1", "'memory_gb_per_s' is missing"),
    ('{"base": "910B9"}', "1:10", "there are 910B1, 910B4"),
    ('{"base": 1}', "1:10", "expected a string"),
    (BASE + "}", "1:17", "takes no comma"),
    (BASE + '"clock_mz": 1}', "2:1", "did you mean 'clock_mhz'"),
    (BASE + '"clock_mhz": 0}', "2:14", "a number from 1"),
    (BASE + '"clock_mhz": 1e999}', "2:14", "a number from 1"),
    (BASE + '"clock_mhz": "fast"}', "2:14", "expected a number"),
    (BASE + '"vector_cores": 1.5}', "2:17", "a whole number"),
    (BASE + '"name": "a\\nb"}', "2:9", "one line"),
    (BASE + '"moves": {"gm_to_l9": {}}}', "2:11", "unknown key"),
    (BASE + '"moves": {"gm_to_ub": {"bytes_per_cycle": 0}}}', "2:43", "a number from"),
    (BASE + '"instructions": {"vexpp": {}}}', "2:18", "did you mean 'vexp'"),
    (BASE + '"instructions": {"vadd": 2}}', "2:26", "expected an object"),
    (BASE + '"instructions": {"vadd": {"latency": -1}}}', "2:38", "a number from 0"),
    (BASE + '"instructions": {"add": {"cycles_per_repeat": 1}}}', "2:26", "unknown key"),
    (BASE + '"instructions": {"copy_gm_to_ubuf": {}}}', "2:18", "'gm_to_ub' under 'moves'"),
]


@pytest.mark.parametrize("text, place, cause", MALFORMED)
def test_a_malformed_description_gets_a_located_error(tilec, tmp_path, text, place, cause):
    (tmp_path / "d.json").write_text(text)
    error = tilec("profile", "--device", "d.json", status=1).stderr
    assert re.match(f"d.json:{place}: error: .*{re.escape(cause)}", error), error


def test_a_description_without_a_base_needs_every_move(tilec, tmp_path):
    device = json.loads(tilec("profile", "--device", "910B1").stdout)
    del device["moves"]["ub_to_gm"]["latency"]
    (tmp_path / "d.json").write_text(json.dumps(device))
    assert "'latency' is missing" in tilec("profile", "--device", "d.json", status=1).stderr
