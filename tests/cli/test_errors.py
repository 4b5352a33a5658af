"""Checks each file of tests/errors, whose comments hold the messages that it must give.

`// error: text` or `// warning: text` expects a message with that text on the same line, and no
other message may appear. With `^^^` on the next line, the message is for the line above and its
caret must start in that column.
"""

import re

import pytest
from conftest import ROOT

FILES = sorted((ROOT / "tests/errors").glob("*.tile"))
KERNEL = "kernel k(x: f32[N], out y: f32[N]) {{ {} }}"


def expected_messages(text):
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.search(r"// *(\^)?\^* *(error|warning): (.*)", line):
            column = found.start(1) + 1 if found[1] else None
            yield number - bool(found[1]), column, found[2], found[3]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_messages_are_as_the_comments_say(tilec, path):
    expected = sorted(expected_messages(path.read_text()), key=lambda message: message[0])
    status = int(any(severity == "error" for _, _, severity, _ in expected))
    errors = tilec("check", path.name, cwd=path.parent, status=status).stderr
    found = re.findall(r"^[^ :]+:(\d+):(\d+): (error|warning): (.*)", errors, re.M)
    found.sort(key=lambda message: int(message[0]))
    assert [int(line) for line, *_ in found] == [line for line, *_ in expected], errors
    for (_, column, severity, text), wanted in zip(found, expected, strict=True):
        assert wanted[1] in (None, int(column)) and wanted[2] == severity and wanted[3] in text


def test_a_message_shows_the_line_and_a_caret(tilec, tmp_path):
    (tmp_path / "k.tile").write_text("kernel k(out y: f32[4]) {\n\t/* 注 */ y = expp(1.0);\n}\n")
    assert tilec("check", "k.tile", status=1, env={"LC_ALL": "C.UTF-8"}).stderr == (
        "k.tile:2:14: error: unknown name 'expp'; did you mean 'exp'?\n"
        "    \t/* 注 */ y = expp(1.0);\n"
        "    \t             ^~~~\n"
    )


def test_imports_are_found_beside_the_importer_and_may_not_loop(tilec, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.tile").write_text('import "b.tile"; fn twice(x) { return x * N; }')
    (tmp_path / "lib/b.tile").write_text("const N = 2;")
    (tmp_path / "k.tile").write_text(
        'import "lib/a.tile"; kernel k(out y: i64[N]) { y = twice(N); }'
    )
    assert tilec("run", "k.tile", "N=3").stdout == "y: i64[3] = [6, 6, 6]\n"
    (tmp_path / "lib/b.tile").write_text('import "../k.tile";')
    assert "cycle" in tilec("check", "k.tile", status=1).stderr


FAILURES = {
    "y[0] = x[i];": "index 4 is out of range for axis 0 of 'x', whose extent is 4",
    "y[0] = x[i - 5];": "index -1 is out of range",
    "y = x[arange(N) + i - 3];": "index 4 is out of range",
    "y[:2] = x[i - 1:i + 1];": "slice 3:5 is out of range",
    "y = x[:i - 1];": "a tile of shape [3] does not fit 'y', of shape [4]",
    'assert(i < 4, "100% too large");': "assertion failed: 100% too large",
    "y[0] = sum(zeros(f32, i - 5));": "an extent must not be negative, but it is -1",
    "for j in 0..N step i - 4 { y[j] = 1; }": "a step must be positive, but it is 0",
    "y[0] = f32(argmax(x[i:]));": "argmax of no elements has no value",
    "y[0] = sum(reshape(x, 3, -1));": "cannot reshape [4] to [3, 1]",
}


@pytest.mark.parametrize("target", ["ref", "host", "a2"])
@pytest.mark.parametrize("statement", FAILURES)
def test_what_cannot_be_proved_fails_at_run_time(tilec, tmp_path, statement, target):
    header = "kernel k(i: i64, inout y: f32[N]) requires N > 1 && N < 9 {\nlet x = y;\n"
    (tmp_path / "k.tile").write_text(f"{header}{statement}\n}}")
    tilec("check", "k.tile")
    (tmp_path / "k.json").write_text(
        '{"version": 1, "kernel": "k.tile", "inputs": {"i": 4, "y": [1, 2, 3, 4]}, "error": '
        f'"{FAILURES[statement]}"}}'
    )
    tilec("test", "k.json", "--target", target)


def test_ref_reports_a_race(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "kernel k(out y: i64[4]) { parallel i in 0..4 { y[i / 2] = i; } }"
    )
    assert "race: " in tilec("run", "k.tile", "--target", "ref", status=1).stderr


@pytest.mark.parametrize("target", ["ref", "host", "a2"])
def test_print_writes_one_line(tilec, tmp_path, target):
    (tmp_path / "k.tile").write_text(
        'kernel k(n: i32) { let t = f16(arange(3)) / 2; print("n =", n, t, n > 1, t.dtype); }'
    )
    printed = tilec("run", "k.tile", "n=7", "--target", target).stdout
    assert printed == "n = 7 [0.0, 0.5, 1.0] true f16\n"
