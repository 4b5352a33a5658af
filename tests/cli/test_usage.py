"""The command line itself: help, and exit status 2 for what makes no sense."""

import re

import pytest
from conftest import BUILD, run_program


def test_help_and_version(tilec):
    assert "tilec run FILE" in tilec("--help").stdout
    of_run = tilec("run", "k.tile", "-h").stdout
    assert of_run == tilec("help", "run").stdout and "--out" in of_run and "--emit" not in of_run
    assert "topics: functions" in tilec("help", "function", status=1).stderr
    assert re.fullmatch(r"tilec \d+\.\d+\.\d+\n", tilec("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "expected a command"),
        ("biuld k.tile", "did you mean 'build'?"),
        ("build", "'build' needs a file"),
        ("test", "needs a case file or a folder"),
        ("k.tile", "'build' needs -o OUT"),
        ("k.tile -o", "-o needs a value"),
        ("k.tile -o a.o -o b.o", "-o is given twice"),
        ("k.tile j.tile -o k.o", "takes one file"),
        ("k.tile -o k.bin", "cannot tell what to write to 'k.bin'"),
        ("k.tile -o k.o --emit exe", "unknown --emit 'exe'"),
        ("k.tile -o k.o --target a2", "builds assembly"),
        ("k.tile -o k.o --target ref", "nothing to build"),
        ("k.tile -o k.o --cpu z80", "unknown CPU 'z80'"),
        ("k.tile -o - --emit ir -MD", "needs -MF FILE"),
        ("fmt --check", "'fmt' needs a file"),
        ("lsp k.tile", "takes no file"),
        ("k.s -o k.o", "takes a .tile file"),
        ("check k.tile --traget a2", "did you mean '--target'?"),
        ("check k.tile --target=A2", "did you mean 'a2'?"),
        ("check k.tile --out y=y.npy", "'check' does not take --out"),
        ("check k.tile -DN", "expected -D NAME=VALUE"),
        ("check k.tile -D N=1 -D N=2", "'N' is given twice"),
        ("run k.tile x.npy", "expected NAME=VALUE, not 'x.npy'"),
        ("run k.tile N=1 -D N=2", "'N' is given twice"),
        ("run k.tile --out y.npy", "expected --out NAME=FILE.npy"),
        ("run k.tile --blocks 0", "--blocks takes a number"),
        ("run k.s --target host", "only on --target a2"),
    ],
)
def test_bad_usage(tilec, tmp_path, line, message):
    result = tilec(*line.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_a_full_standard_output_is_a_failure():
    result = run_program("sh", "-c", '"$0" --help > /dev/full', BUILD / "bin/tilec", status=1)
    assert "No space left on device" in result.stderr
