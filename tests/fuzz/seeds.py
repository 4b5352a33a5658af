"""Writes the first inputs and a dictionary for each parser: `seeds.py TILEC FOLDER`."""

import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools.differential.program import Program

KERNEL = """
kernel twice<T = f32, STEP = 1>(x: T[N, 2], out y: T[N, 2], flag: bool = true, a: f32 = 2.0)
    requires N < 9 { y = T(f32(x) * a); }
kernel packed(x: i4[N], inout y: u8[N + 1]) requires N < 9 { y[1:] = u8(i8(x)); }
"""
INPUTS = [[[1, "nan"]], 0.5, "x.npy", "m.safetensors:x", {"normal": [0, 1], "seed": 3}]
INPUTS += [{"uniform": [0, 9], "type": "i32", "shape": ["${N}", 2]}, {"choice": [1, "-inf"]}]
PURPOSES = [
    {"expect": {"y": {"value": [[2, 4]], "type": "f32"}}, "targets": ["ref"]},
    {"reference": {"entry": "twice", "defines": {"STEP": 2}}},
    {"expect": {"y": None}, "tolerance": {"f32": {"rtol": 0.1}, "y": {"off_by_one_percent": 1}}},
    {"error": "must be"},
    {"finding": "overrun", "entry": "packed"},
]
# The sources whose strings are each parser's words.
VOCABULARIES = {
    "tile": [
        "compiler/syntax/*",
        "compiler/base/types.def",
        "compiler/ir/*.def",
        "compiler/check/**/*.c",
    ],
    "assembly": ["compiler/isa/*", "tools/sim/assembler/*.c"],
    "npy": ["tools/tensor/npy.c"],
    "safetensors": ["tools/tensor/safetensors.c", "compiler/base/types.def"],
    "case": ["tools/harness/*.c", "compiler/base/types.def"],
    "device": ["tools/device/*.c", "compiler/isa/*.def"],
    "tuning": ["tools/harness/record.c", "compiler/base/types.def"],
}


def files(*patterns):
    return [path for pattern in patterns for path in sorted(Path().glob(pattern))]


def npy(array, version=(1, 0)):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def safetensors(dtype, size):
    entry = {"dtype": dtype, "shape": [1, 2], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": {"a": "b"}, "x": entry, "model.x": entry}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def sources():
    for path in files("dsl-examples/**/*.tile", "tests/*/*.tile", "compiler/stdlib/*.tile"):
        yield from re.split(r"(?m)^(?=kernel |graph )", path.read_text(errors="replace"))
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(200):
            Program(seed).write(Path(folder, "random.json"))
            yield Path(folder, "random.tile").read_text()


def assemblies(tilec):
    for page in files("docs/*.md", "tests/cli/test_sim_*.py"):
        yield from re.findall(r"(?s)\.kernel .*?(?=```|\"\"\")", page.read_text())
    command = [tilec, "/dev/stdin", "--target=a2", "-o-"]
    for source in sources():
        yield subprocess.run(command, input=source, capture_output=True, text=True).stdout


def cases():
    common = {"version": 1, "kernel": "k.tile", "entry": "twice", "sweep": [{"N": [1, 3]}]}
    for x in INPUTS:
        for purpose in PURPOSES:
            yield common | {"cases": [{"name": "a", "inputs": {"x": x, "a": 2}} | purpose]}


def devices(tilec):
    whole = json.loads(subprocess.check_output([tilec, "profile", "--device", "910B4"]))
    yield whole | {"instructions": dict(list(whole["instructions"].items())[::20])}
    yield {"base": "910B1", "name": "mine", "moves": {"gm_to_ub": {"latency": 1}}}
    yield {
        "target": "host",
        "memory_gb_per_s": 9,
        "peak_tops": dict.fromkeys(whole["peak_tops"], 1),
    }


def main(tilec, folder):
    pair = np.float32([[1, 2]])
    record = {"tuning_record": 1, "entry": "k", "target": "host", "cpu": "native", "search": {}}
    seeds = {
        "tile": sources(),
        "assembly": assemblies(tilec),
        "npy": [
            npy(np.ones((2, 3), dtype, order), (version, 0))
            for dtype in ("<f4", ">i2", "?", "u1", "f8")
            for order, version in zip("CFF", (1, 2, 3), strict=True)
        ],
        "safetensors": [safetensors(*form) for form in [("F32", 8), ("BOOL", 2), ("F4", 1)]],
        "case": cases(),
        "device": devices(tilec),
        "tuning": [record | {"defines": {"T": "f16", "ROWS": rows}} for rows in (32, -1.5, True)],
    }
    for parser, inputs in seeds.items():
        (folder / parser).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            seed = json.dumps(seed) if isinstance(seed, dict) else seed
            if 0 < len(seed) <= 4096:
                data = seed if isinstance(seed, bytes) else seed.encode()
                (folder / parser / f"seed{number}").write_bytes(data)
        text = "".join(path.read_text() for path in files(*VOCABULARIES[parser]))
        words = sorted(set(re.findall(r'"[\w.<>=+*@:-]{2,30}"', text)))
        (folder / f"{parser}.dict").write_text("\n".join([*words, '"9223372036854775807"']))
    (folder / "k.tile").write_text(KERNEL)
    (folder / "x.npy").write_bytes(npy(pair))
    (folder / "m.safetensors").write_bytes(safetensors("F32", 8))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
