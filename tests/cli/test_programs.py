"""Runs each of programs.py at awkward sizes, on every target, against NumPy."""

import json

import pytest
from cases import evaluate, write_case
from conftest import BRIEF, not_in_brief
from programs import PROGRAMS, SIZES

TARGETS = {
    "ref": ["--target", "ref"],
    "native": ["--target", "host"],
    "a2": ["--target", "a2"],
}


@pytest.fixture(scope="module", params=PROGRAMS)
def case_file(request, tmp_path_factory):
    program = PROGRAMS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "k.tile").write_text(program.source)
    cases = [
        write_case(folder, number, program, sizes)
        for number, sizes in enumerate(SIZES)
        if evaluate(program.requires or "True", sizes) and not (BRIEF and sizes["M"] > 100)
    ]
    contents = {"version": 1, "kernel": "k.tile", "tolerance": {"atol": program.atol}}
    (folder / "k.json").write_text(json.dumps(contents | {"cases": cases}))
    return folder / "k.json"


@pytest.mark.parametrize("target", TARGETS)
def test_matches_numpy(tilec, case_file, target):
    tilec("test", case_file, *TARGETS[target])


@not_in_brief
@pytest.mark.thinned
@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3"])
def test_matches_numpy_on_older_cpus(tilec, case_file, cpu):
    tilec("test", case_file, "--target", "host", "--cpu", cpu)
