"""Inputs that grow in one way each. A maker writes its files, and returns tilec's arguments."""

import json
import struct
from collections.abc import Callable
from pathlib import Path

Maker = Callable[[int], list[str]]
HOST, A2 = ["k.tile", "-o", "k.o"], ["k.tile", "-o", "k.s", "--target=a2"]
HEAD = "(x: f32[M, N], inout y: f32[M, N]) requires N <= 512"


def each(count: int, line: str, joint: str = "\n") -> str:
    return joint.join(line.replace("$+", str(i + 1)).replace("$", str(i)) for i in range(count))


def kernel(body: str, word: str = "kernel") -> str:
    return f"{word} k{HEAD} {{\n{body}\n}}\n"


def chain(count: int, step: str, word: str = "kernel") -> str:
    return kernel(f"let v0 = x;\n{each(count, f'let v$+ = {step};')}\ny = v{count};", word)


def queued(body: str) -> str:
    buffers = "buffer a: f32[64];\nbuffer b: f32[64];\ndata_copy(a, x, 64);"
    head = "kernel k(x: f32[64], out y: f32[64]) per_block"
    return f"{head} {{\n{buffers}\n{body}\ndata_copy(y, a, 64);\n}}"


# With the smaller count at which each is measured.
SOURCES: dict[str, tuple[int, Callable[[int], str]]] = {
    "comments": (100_000, lambda n: each(n, "// comment $") + "\n" + kernel("y = x;")),
    "constants": (5000, lambda n: each(n, "const C$ = $;") + kernel("y = x + C1;")),
    "kernels": (30, lambda n: each(n, f"kernel k${HEAD} {{ y = x + $; }}")),
    "stores": (30, lambda n: kernel(each(n, "y = y * x + $;"))),
    "lets": (150, lambda n: chain(n, "v$ * x")),
    "terms": (150, lambda n: kernel(f"y = {each(n, 'x * $', ' + ')};")),
    "reductions": (20, lambda n: chain(n, "v$ - sum(v$, -1, true)")),
    "loops": (30, lambda n: kernel(each(n, "for i in 0..M { y[i, :] += x[i, :] * $; }"))),
    "branches": (30, lambda n: kernel(each(n, "if M > $ { y += x; }"))),
    "scalars": (200, lambda n: kernel(f"var s = x[0, 0];{each(n, 's = s * s + $;')} y = s;")),
    "asserts": (200, lambda n: kernel(each(n, "assert(x[$, 0] != $);") + "y = x;")),
    "calls": (
        30,
        lambda n: f"kernel f<C = 1>{HEAD} {{ y += x * C; }}" + kernel(each(n, "f(x, y, C = $);")),
    ),
    "graph": (20, lambda n: chain(n, "softmax(v$) + x", "graph")),
    "instructions": (200, lambda n: queued(each(n, "vadds(b, a, $, 64); vmul(a, b, b, 64);"))),
}


def building(source: Callable[[int], str], arguments: list[str]) -> Maker:
    def make(count: int) -> list[str]:
        Path("k.tile").write_text(source(count))
        return arguments

    return make


def npy(shape: tuple[int, int], fortran_order: bool) -> bytes:
    header = str({"descr": "<f4", "fortran_order": fortran_order, "shape": shape}).encode()
    return (
        b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(4 * shape[0] * shape[1])
    )


def running(*options: str, fortran_order: bool = False) -> Maker:
    def make(rows: int) -> list[str]:
        Path("k.tile").write_text(kernel("y = softmax(x);").replace("inout", "out"))
        Path("x.npy").write_bytes(npy((rows, 512), fortran_order))
        return ["run", "k.tile", "x=x.npy", "--out", "y=y.npy", *options]

    return make


def testing(keys: Callable[[int], dict[str, object]]) -> Maker:
    def make(count: int) -> list[str]:
        Path("k.tile").write_text("kernel k(x: f32[N], out y: f32[N], a: i32 = 0) { y = x; }")
        common = {"version": 1, "kernel": "k.tile", "inputs": {"x": [1]}, "expect": {"y": 1}}
        Path("k.json").write_text(json.dumps(common | keys(count)))
        return ["test", "k.json", "--target=ref"]

    return make


def safetensors(count: int) -> list[str]:
    entry = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}
    header = json.dumps({f"t{i}": entry for i in range(count)}).encode()
    Path("m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(4))
    Path("k.tile").write_text("kernel k(x: f32[N], out y: f32[N]) { y = x; }")
    return ["run", "k.tile", f"x=m.safetensors:t{count - 1}", "--target=ref"]


def assembly(count: int) -> list[str]:
    lines = each(count, "line$: %r$+ = add %r$, $\njump_unless %r$+, line$+")
    head = ".version 1\n.target a2\n.kernel k\n%r0 = get_block_idx"
    Path("k.s").write_text(f"{head}\n{lines}\nline{count}:\n.end\n")
    return ["check", "k.s"]


INPUTS: dict[str, tuple[int, Maker]] = {
    **{
        f"{name} for {target}": (count, building(source, arguments))
        for name, (count, source) in SOURCES.items()
        for target, arguments in (("host", HOST), ("a2", A2))
    },
    "rows on host": (10_000, running()),
    "rows in Fortran order": (10_000, running(fortran_order=True)),
    "rows on ref": (200, running("--target=ref")),
    "rows on the sanitized a2": (1000, running("--target=a2", "--sanitize")),
    "cases": (2000, testing(lambda n: {"cases": [{}] * n})),
    "points": (5000, testing(lambda n: {"sweep": [{"a": i} for i in range(n)]})),
    "literals": (100_000, testing(lambda n: {"inputs": {"x": [1] * n}})),
    "tensors in a safetensors file": (20_000, safetensors),
    "lines of assembly": (5000, assembly),
}
