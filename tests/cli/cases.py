"""Writes case files, and the arrays that they name."""

import json
import re

import numpy as np
from programs import TYPES


def write_cases(folder, source, runs):
    """Each run is its defines, its inputs and what it must give."""
    (folder / "k.tile").write_text(source)
    cases = []
    for number, (defines, inputs, outputs) in enumerate(runs):
        case = {"name": str(number), "defines": defines}
        for key, tensors in ("inputs", inputs), ("expect", outputs):
            case[key] = {name: f"{key}.{name}{number}.npy" for name in tensors}
            for name, values in tensors.items():
                np.save(folder / case[key][name], values)
        cases.append(case)
    contents = {"version": 1, "kernel": "k.tile", "tolerance": {"atol": 0, "rtol": 0}}
    (folder / "k.json").write_text(json.dumps(contents | {"cases": cases}))
    return "k.json"


PARAMETER = re.compile(r"(?:(out|inout) )?(\w+): (\w+)(?:\[(.*?)\])?")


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
