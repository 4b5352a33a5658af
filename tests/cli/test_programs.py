"""Runs each of programs.py at awkward sizes, on every target, against NumPy."""

import json
import re

import numpy as np
import pytest
from conftest import BRIEF, not_in_brief
from programs import PROGRAMS, SIZES, TYPES

PARAMETER = re.compile(r"(?:(out|inout) )?(\w+): (\w+)(?:\[(.*?)\])?")
TARGETS = {
    "ref": ["--target", "ref"],
    "native": ["--target", "host"],
    "a2": ["--target", "a2"],
}


def evaluate(formula, sizes):
    return eval(formula.replace("/", "//").replace("&&", "and"), dict(sizes))


def random_values(random, kind, shape):
    if kind[0] in "fb":
        return random.normal(size=shape).astype(TYPES[kind])
    low, high = (0, 256) if kind[0] == "u" else (-100, 100)
    return random.integers(low, high, shape).astype(TYPES[kind])


def write_case(folder, number, program, sizes):
    random = np.random.default_rng(number)
    case = {"name": str(sizes), "inputs": {}, "expect": {}}
    arguments, outputs = [], []
    for role, name, kind, axes in PARAMETER.findall(program.parameters):
        shape = evaluate(f"({axes},)", sizes) if axes else ()
        if role:
            outputs.append((name, kind, shape))
        if role != "out":
            values = random_values(random, kind, shape)
            arguments.append(values.astype(float) if kind[0] == "f" else values)
            case["inputs"][name] = f"{name}{number}.npy" if axes else values.item()
            np.save(folder / f"{name}{number}.npy", values)
    results = program.function(*arguments)
    results = results if len(outputs) > 1 else [results]
    for (name, kind, shape), values in zip(outputs, results, strict=True):
        case["expect"][name] = f"{name}{number}.expected.npy"
        np.save(folder / case["expect"][name], np.array(values).astype(TYPES[kind]).reshape(shape))
    return case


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
