"""Random programs on every target beside `ref`; `make differential` runs many more."""

import sys

from conftest import BRIEF, BUILD, ROOT, not_in_brief, run_program


def differential(tmp_path, tilec, *options, **keys):
    command = [sys.executable, "-m", "tools.differential", "--keep", tmp_path / "kept"]
    return run_program(*command, "--tilec", tilec, "--jobs", 1, *options, cwd=ROOT, **keys).stdout


def test_the_targets_agree_on_a_fixed_set(tmp_path):
    count = 2 if BRIEF else 24
    assert f"{count} agree" in differential(tmp_path, BUILD / "bin/tilec", "--count", count)


@not_in_brief
def test_a_failure_is_shrunk_and_kept(tmp_path):
    """The stand-in compiler gets every store wrong."""
    faulty = tmp_path / "faulty"
    faulty.write_text(
        '#!/bin/sh\nsource=${2%.json}.tile\ngrep -q "^ *t[0-9].*= " "$source" || exit 0\n'
        f'"{BUILD}/bin/tilec" check "$source" || exit 2\necho "3 elements differ"; exit 1\n'
    )
    faulty.chmod(0o755)

    def kept(*options):
        report = differential(tmp_path, faulty, "--only=a2", "--count=2", *options, status=1)
        assert "fails on a2: values" in report
        return "".join(path.read_text() for path in (tmp_path / "kept").glob("*.tile"))

    whole, shrunk = kept("--no-shrink"), kept()
    assert len(shrunk) < 0.8 * len(whole)
    run_program(BUILD / "bin/tilec", "test", tmp_path / "kept", "--target", "host")
