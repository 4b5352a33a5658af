"""`tilec test`: each check passes what is right and fails what is wrong.

Overruns need a kernel that Tile cannot express, so tests/unit/trial_test.c has them.
"""

import json
import re
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest

SOURCE = """
kernel copy<T>(x: T[N], out y: T[N]) { y = x; }
kernel short<T>(x: T[N], out y: T[N]) { y[0:N - 1] = x[0:N - 1]; }
kernel grid(x: f32[M, N], out y: f32[M, N]) { y = x; }
kernel twice(x: f32[N], out y: f32[N]) { y = x + x; }
kernel scale(x: f32[N], out y: f32[N], factor: f32 = 2.0) { y = x * factor; }
kernel halves(x: f32[N], out y: f16[N]) { y = f16(x); }
kernel step<BY = 1>(inout total: i32[N], out before: i32[N]) { before = total; total += BY; }
kernel sized<SIZE>(x: i32[SIZE], out y: i32[1]) { y[0] = i32(SIZE); }
kernel same(a: f32[N], b: f32[N], out y: i32[1]) { y[0] = sum(i32(a == b)); }
kernel summary<T>(x: T[N], out y: f32[4]) {
    let v = f32(x);
    y[0] = min(v);
    y[1] = max(v);
    y[2] = mean(v);
    y[3] = sqrt(mean(v * v) - mean(v) * mean(v));
}
kernel small(x: f32[N], out y: f32[N]) requires N <= 2 { y = x; }
"""
TYPES = ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "f16", "bf16", "f32"]


def copying(dtype, actual, expected, **keys):
    """A case whose kernel computes `actual`."""
    values = {"inputs": {"x": actual}, "expect": {"y": expected}}
    return {"entry": "copy", "defines": {"T": dtype}, **values, **keys}


GOOD = copying("f32", [1, 2], [1, 2])


@pytest.fixture
def write(tmp_path):
    (tmp_path / "k.tile").write_text(SOURCE)

    def write_cases(*cases, path="c.json", **keys):
        document = {"version": 1, "kernel": str(tmp_path / "k.tile"), "cases": cases, **keys}
        (tmp_path / path).write_text(json.dumps(document, indent=1))

    return write_cases


@pytest.fixture
def verdicts(write, tilec, tmp_path):
    """Runs cases, and returns each run's failure, or None, by the run's name."""

    def run(*cases, options=("--target", "ref"), **keys):
        write(*cases, **keys)
        result = tilec("test", "c.json", "--junit", "r.xml", *options, status=None)
        report = ElementTree.parse(tmp_path / "r.xml")
        assert not report.findall(".//error"), result.stderr
        found = {test.get("name"): test.findtext("failure") for test in report.iter("testcase")}
        failed = sum(failure is not None for failure in found.values())
        assert result.stdout.endswith(f"{len(found) - failed} passed, {failed} failed\n")
        assert result.returncode == (failed > 0)
        return found

    return run


@pytest.fixture
def passes(verdicts):
    return lambda *cases: [failure is None for failure in verdicts(*cases).values()]


def test_a_wrong_value_fails_on_every_target(write, tilec):
    values = {"inputs": {"x": [[1, 2, 3], [4, 5, 6]]}, "expect": {"y": [[1, 2.5, 3], [9, 5, 6]]}}
    write({"name": "two", "entry": "grid", **values}, {"name": "fine", **GOOD})
    failure = (
        "     y: 2 of 6 elements differ (rtol 1e-05, atol 1e-06); "
        "the worst is y[1, 0] = 4.0, expected 9.0\n"
    )
    assert tilec("test", "c.json", status=1).stdout == (
        "".join(f"FAIL c.json: two on {target}\n{failure}" for target in ["ref", "host", "a2"])
        + "FAIL c.json: two (3 of 3 failed)\nok   c.json: fine (3 runs)\n3 passed, 3 failed\n"
    )


def test_an_unwritten_element_shows_whatever_is_expected_of_it(verdicts):
    case = {"entry": "short", "inputs": {"x": [1, "${last}"]}, "expect": {"y": [1, "${last}"]}}
    sweep = [
        {"T": TYPES, "last": [0, 1]},
        {"T": "u8", "last": 0xA5},
        {"T": "f32", "last": ["nan", "inf"]},
    ]
    loose = {"atol": 1e30, "off_by_one_percent": 100}
    failures = verdicts({**case, "sweep": sweep, "tolerance": loose})
    assert len(failures) == 25
    for failure in failures.values():
        assert re.match(r"y: 1 of 2 elements differ.* never written; the worst is y\[1\]", failure)


def test_an_unwritten_element_shows_on_every_target(verdicts):
    failures = verdicts({**copying("f32", [0, 0], [0, 0]), "entry": "short"}, options=())
    assert ["1 of them never written" in failure for failure in failures.values()] == [True] * 3


def test_an_output_that_is_given_contents_keeps_them(passes):
    case = {"entry": "short", "defines": {"T": "i8"}, "inputs": {"x": [1, 2], "y": 7}}
    cases = [{**case, "expect": {"y": [1, last]}} for last in (7, 2)]
    assert passes(*cases) == [True, False]


def test_the_edges_of_tolerances(passes):
    def above(value):
        return float(np.nextafter(np.float32(value), np.float32(np.inf)))

    absolute, relative = {"atol": 0.5, "rtol": 0}, {"atol": 0, "rtol": 0.25}
    table = [
        ("f32", 8.5, 8, absolute, True),
        ("f32", above(8.5), 8, absolute, False),
        ("f32", -10, -8, relative, True),
        ("f32", -above(10), -8, relative, False),
        ("f32", 6, 8, relative, True),  # relative to the expected value, not the actual
        ("f32", 8, 6, relative, False),
        ("f32", 10.5, 8, {"atol": 0.5, "rtol": 0.25}, True),
        ("f32", 1.00001, 1, {}, True),
        ("f32", 1.00002, 1, {}, False),
        ("f16", 1 + 2**-10, 1, {}, True),
        ("f16", 1 + 2**-9, 1, {}, False),
        ("bf16", 1 + 2**-7, 1, {}, True),
        ("bf16", 1 + 2**-6, 1, {}, False),
        ("f32", "nan", "nan", {}, True),
        ("f32", "inf", "inf", {}, True),
        ("f32", -0.0, 0, {"atol": 0}, True),
        ("f32", "nan", 1, {"atol": 1e300}, False),
        ("f32", 1, "nan", {"atol": 1e300}, False),
        ("f32", "-inf", "inf", {"atol": 1e300}, False),
        ("f32", 3e38, "inf", {"rtol": 1}, False),
        ("i64", 2**62 + 1, 2**62, {}, False),
        ("i64", 2**63 - 1, -(2**63), {"i64": {"atol": 2}}, False),
        ("i32", 3, 1, {"atol": 2}, False),  # meant for the floats
        ("i32", 3, 1, {"i32": {"atol": 2}}, True),
        ("f32", 3, 1, {"f16": {"atol": 2}}, False),
        ("f32", 3, 1, {"atol": 0, "f32": {"atol": 2}}, True),
        ("f32", 3, 1, {"f32": {"atol": 2}, "y": {"atol": 1}}, False),
    ]
    cases = [copying(dtype, [x], [y], tolerance=rule) for dtype, x, y, rule, _ in table]
    assert passes(*cases) == [row[-1] for row in table]


def test_off_by_one_in_at_most_a_percentage(verdicts):
    def case(*errors):
        actual = [*errors, *[0] * (200 - len(errors))]
        return copying("i8", actual, 0, tolerance={"off_by_one_percent": 1})

    wrapped = copying("i8", [127], [-128], tolerance={"off_by_one_percent": 100})
    assert list(verdicts(case(1, -1), case(1, -1, 1), case(1, 2), wrapped).values()) == [
        None,
        "y: 3 of 200 elements differ (1% may be off by one); the worst is y[0] = 1, expected 0",
        "y: 2 of 200 elements differ (1% may be off by one); the worst is y[1] = 2, expected 0",
        "y: 1 of 1 elements differ (100% may be off by one); the worst is y[0] = 127, "
        "expected -128",
    ]


def test_files_are_named_by_the_sweep_and_found_beside_the_case(write, tilec, tmp_path):
    folder = tmp_path / "算子 a"
    folder.mkdir()
    for size in (0, 3):
        np.save(folder / f"{size}.npy", np.arange(size).astype(ml_dtypes.bfloat16))
    values = {"inputs": {"x": "${N}.npy"}, "expect": {"y": "${N}.npy"}}
    write({"entry": "copy", "sweep": {"N": [0, 3]}, **values}, path=folder / "c.json")
    (folder / "config.json").write_text('{"hidden_size": 576}')
    assert tilec("test", ".", "--target", "ref").stdout == (
        "ok   ./算子 a/c.json: case 1 (2 runs)\n"
        "skip ./算子 a/config.json: not a case file\n2 passed, 0 failed\n"
    )


def test_a_sweep_sets_parameters_dimensions_and_scalars(verdicts):
    steps = {"entry": "step", "inputs": {"total": 0}, "expect": {"total": 2, "before": 0}}
    scales = {"entry": "scale", "inputs": {"x": [3]}, "expect": {"y": [9]}}
    found = verdicts(
        {"name": "a", **steps, "sweep": [{"BY": [1, 2], "N": [0, 5]}, {"BY": 3, "N": 1}]},
        {"name": "b", **scales, "sweep": {"factor": [2, 3]}},
    )
    assert {name: failure and failure[:13] for name, failure in found.items()} == {
        "a [BY=1 N=0] on ref": None,
        "a [BY=1 N=5] on ref": "total: 5 of 5",
        "a [BY=2 N=0] on ref": None,
        "a [BY=2 N=5] on ref": None,
        "a [BY=3 N=1] on ref": "total: 1 of 1",
        "b [factor=2] on ref": "y: 1 of 1 ele",
        "b [factor=3] on ref": None,
    }


def test_a_kernel_is_compiled_again_when_a_shape_sets_a_parameter(passes):
    values = {"inputs": {"x": {"value": 0, "shape": ["${n}"]}}, "expect": {"y": "${n}"}}
    assert passes({"entry": "sized", "sweep": {"n": [2, 3]}, **values}) == [True, True]


def test_random_inputs_have_their_distributions(passes):
    def case(dtype, x, summary, atol):
        keys = {"entry": "summary", "sweep": {"N": 20000}, "tolerance": {"atol": atol}}
        return copying(dtype, x, summary, **keys)

    assert passes(
        case("f32", {"uniform": [2, 5]}, [2, 5, 3.5, 3 / 12**0.5], 0.03),
        case("i8", {"uniform": [-1, 2]}, [-1, 2, 0.5, 1.25**0.5], 0.03),
        case("f32", {"normal": [7, 0]}, [7, 7, 7, 0], 0),
        case("i8", {"choice": [-1, -1, -1, 3]}, [-1, 3, 0, 3**0.5], 0.05),
    ) == [True, True, True, True]


def test_random_inputs_depend_on_name_and_seed_alone(verdicts):
    def case(name, **keys):
        return copying("f32", {"normal": [0, 1], "shape": [1], **keys}, 99, name=name)

    draws = {"a": {"uniform": [0, 1]}, "b": {"uniform": [0, 1]}}
    apart = {"name": "d", "entry": "same", "sweep": {"N": 50}, "inputs": draws, "expect": {"y": 0}}
    a, b, c, d = verdicts(case("a"), case("b", seed=0), case("c", seed=1), apart).values()
    assert a == b != c
    assert d is None


def test_a_reference_kernel_gives_the_expected_values(passes):
    def case(entry, reference, **inputs):
        inputs = {"x": {"normal": [0, 1]}, **inputs}
        return {"entry": entry, "sweep": {"N": 9}, "inputs": inputs, "reference": reference}

    in_f32 = {"entry": "copy", "defines": {"T": "f32"}}
    step = {"entry": "step", "inputs": {"total": [1]}}
    assert passes(
        case("scale", {"entry": "twice"}),
        case("scale", {"entry": "twice"}, factor=2.001),
        case("halves", in_f32),
        case("halves", {"entry": "twice"}),
        {**step, "reference": {}},
        {**step, "reference": {"defines": {"BY": 2}}},
    ) == [True, False, True, False, True, False]


def test_an_expected_error_must_happen_and_match(verdicts):
    def case(x, error):
        return {"entry": "small", "inputs": {"x": x}, "error": error}

    right, absent, other, unexpected = verdicts(
        case([1, 2, 3], "N <= 2"),
        case([1, 2], "N <= 2"),
        case([1, 2, 3], "out of range"),
        {"entry": "small", "inputs": {"x": [1, 2, 3]}, "expect": {"y": 0}},
    ).values()
    assert right is None
    assert absent == "expected an error with 'N <= 2', but there was none"
    assert other.startswith("expected an error with 'out of range', but got: ")
    assert "N <= 2" in unexpected


def test_options_and_targets_choose_what_runs(verdicts, tilec):
    swept = {**GOOD, "name": "a", "defines": {}, "sweep": {"T": ["i8", "f16"]}}
    other = {"name": "b", "entry": "twice", "inputs": {"x": [1]}, "expect": {"y": 2}}

    def names(*options):
        return list(verdicts(swept, other, options=options, targets=["ref"]))

    assert names() == ["a [T=i8] on ref", "a [T=f16] on ref", "b on ref"]
    assert names("--entry", "twice") == ["b on ref"]
    assert names("-D", "T=f16") == ["a [T=f16] on ref", "b on ref"]
    assert "no case matches" in tilec("test", "c.json", "--target", "a2", status=1).stderr
    assert "-D Q applies to none" in tilec("test", "c.json", "-D", "Q=1", status=1).stderr


def test_junit_holds_awkward_names_as_text(write, tilec, tmp_path):
    name = '<a href="x">&amp; ]]> it\'s 50%s 归一化 🙂\t\n'
    write({**GOOD, "name": name}, copying("i8", [1], [2], name="\x01\x1b\ufffe"), path="<&>.json")
    (tmp_path / "gbk-\udcb9\udce9.json").write_bytes(
        b'{"version": 1, "cases": [], "\xb9\xe9]]>": 1}'
    )
    tilec("test", ".", "--target", "ref", "--junit", "r.xml", status=1)
    root = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(suite.get("name"), suite.get("tests")) for suite in root] == [
        ("./<&>.json", "2"),
        ("./gbk-\ufffd\ufffd.json", "1"),
    ]
    passed, failed, broken = root.iter("testcase")
    assert (passed.get("name"), len(passed)) == (f"{name} on ref", 0)
    assert failed.get("name") == "\ufffd\ufffd\ufffd on ref"
    assert failed.find("failure").get("message").endswith("y[0] = 1, expected 2")
    assert "unknown key '\ufffd\ufffd]]>'" in broken.findtext("error")


def test_a_misspelt_case_file_in_a_folder_is_not_skipped(tilec, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps({"version": 1, "kernal": "k.tile", **GOOD}))
    assert "did you mean 'kernel'?" in tilec("test", ".", status=1).stderr


def test_finding_nothing_is_a_failure(tilec):
    assert "no case files were found" in tilec("test", ".", status=1).stderr
    assert "cannot read gone.json" in tilec("test", "gone.json", status=1).stderr
