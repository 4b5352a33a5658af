"""Seeded random graphs, each written in Tile and in NumPy at once, on every target."""

import os
import random

import numpy as np
import pytest
from conftest import BRIEF
from graphs import check_values, whole_numbers

KERNELS = """
kernel centre(x: i32[M, N], out y: i32[M, N], out top: i32[M]) requires N <= 512 {
    parallel i in 0..M { top[i] = max(x[i, :]); y[i, :] = x[i, :] - max(x[i, :]); }
}
kernel running(x: i32[M, N], out y: i32[M, N]) requires N <= 512 {
    var total = zeros(i32, N);
    for i in 0..M { total += x[i, :]; y[i, :] = total; }
}
kernel accumulate(inout total: i32[M, N], x: i32[M, N]) { total += x; }
graph squared(x: i32[M, N], out y: i32[M, N]) {
    let (c, top) = centre(x);
    y = c * c + top[:, None];
}
"""
SEEDS = int(os.environ.get("TILEC_GRAPH_SEEDS", 6 if BRIEF else 16))
FIRST_SEED = int(os.environ.get("TILEC_GRAPH_FIRST_SEED", 0))
PASSES = (
    "raise-loops forward-stores duplicates merge-linears collapse cancel sink-split freeze fuse"
)


class RandomGraph:
    """Values are i32 matrices of M rows, since arithmetic that wraps is exact in any order."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rows = self.random.choice([1, 2, 7, 30])
        self.parameters, self.lines, self.inputs, self.values = [], [], {}, []
        self.state = self.tensor("inout", "i4", self.rows, self.width())
        self.expected = {self.state: self.inputs[self.state]}
        self.let(self.state, self.expected[self.state])
        self.fresh(self.width())
        steps = [self.maps, self.linears, self.cat, self.split, self.call, self.update, self.output]
        for _ in range(self.random.randint(4, 14)):
            self.random.choice(steps)(*self.pick())
        self.output(*self.values[-1])
        body = "\n    ".join(self.lines)
        self.source = f"{KERNELS}graph g({', '.join(self.parameters)}) {{\n    {body}\n}}\n"

    def width(self):
        return self.random.choice([1, 2, 3, 8, 17, 66])

    def tensor(self, role, dtype, *shape):
        name = f"p{len(self.parameters)}"
        extents = ["M" if role in ("", "inout", "out") else shape[0], *shape[1:]]
        type = "i8" if dtype == "i1" else "i32"
        self.parameters.append(f"{role} {name}: {type}[{', '.join(map(str, extents))}]")
        if role != "out":
            self.inputs[name] = whole_numbers(self.random.getrandbits(30), dtype, *shape)
        return name

    def weight(self, dtype, *shape):
        name = self.tensor(self.random.choice(["const"] * 4 + [" "]), dtype, *shape)
        return name, self.inputs[name].astype("i4")

    def let(self, text, array):
        name = f"v{len(self.lines)}"
        self.lines.append(f"let {name} = {text};")
        self.values.append((name, array.astype("i4")))
        return self.values[-1]

    def fresh(self, width):
        name = self.tensor("", "i4", self.rows, width)
        return self.let(name, self.inputs[name])

    def pick(self, width=None):
        fitting = [value for value in self.values if width in (None, value[1].shape[1])]
        return (
            self.random.choice(fitting[-4:] + fitting[-1:] + fitting)
            if fitting
            else self.fresh(width)
        )

    def apply(self, kind, name, x):
        if kind == 0:
            other, y = self.pick(x.shape[1])
            return self.let(f"{name} * {other} - {name}", x * y - x)
        if kind == 1:
            bias, b = self.weight("i4", x.shape[1])
            return self.let(f"relu({name} + {bias} * 2)", np.maximum(x + b * 2, 0))
        if kind == 2:
            return self.let(f"({name} ^ 5) * {name}", (x ^ 5) * x)
        axis = kind - 3
        return self.let(f"{name} - max({name}, {axis}, true)", x - x.max(axis, keepdims=True))

    def maps(self, name, x):
        self.apply(self.random.randrange(5), name, x)

    def alike(self, values):
        for _ in range(self.random.randrange(3)):
            kind = self.random.randrange(5)
            values = [self.apply(kind, *value) for value in values]
        if self.random.random() < 0.3:
            self.random.shuffle(values)
        if self.random.random() < 0.6:
            self.join(values)

    def linears(self, name, x):
        results = []
        for _ in range(self.random.randint(1, 3)):
            turned = self.random.random() < 0.3
            shape = (x.shape[1], self.width())
            weight, w = self.weight("i1", *shape[:: -1 if turned else 1])
            y = x.astype("i1").astype("i4") @ (w.T if turned else w)
            results.append(self.let(f"i8({name}) @ {weight}{'.T' if turned else ''}", y))
        self.alike(results)

    def join(self, parts):
        if sum(x.shape[1] for _, x in parts) <= 512:
            names, arrays = zip(*parts, strict=True)
            self.let(f"cat([{', '.join(names)}], 1)", np.hstack(arrays))

    def cat(self, name, x):
        self.join([(name, x)] + [self.pick() for _ in range(self.random.randint(1, 2))])

    def split(self, name, x):
        width = x.shape[1]
        cuts = sorted(
            self.random.sample(range(1, width), min(width - 1, self.random.randint(1, 2)))
        )
        arrays = np.split(x, cuts, 1)
        pieces = f"s{len(self.lines)}"
        self.lines.append(f"let {pieces} = split({name}, {[a.shape[1] for a in arrays]}, 1);")
        self.alike([self.let(f"{pieces}[{i}]", array) for i, array in enumerate(arrays)])

    def call(self, name, x):
        top = x.max(1, keepdims=True)
        calls = [("centre(#)[0]", x - top), ("running(#)", x.cumsum(0))]
        text, y = self.random.choice([*calls, ("squared(#)", (x - top) * (x - top) + top)])
        self.let(text.replace("#", name), y)

    def update(self, *_):
        total = self.expected[self.state]
        name, x = self.pick(total.shape[1])
        adds = self.random.random() < 0.5
        self.lines.append(
            f"accumulate({self.state}, {name});" if adds else f"{self.state} = {name};"
        )
        self.expected[self.state] = total + x if adds else x
        self.let(self.state, self.expected[self.state])

    def output(self, name, x):
        output = self.tensor("out", "i4", *x.shape)
        self.lines.append(f"{output} = {name};")
        self.expected[output] = x


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
@pytest.mark.thinned
def test_a_random_graph(tilec, tmp_path, seed):
    graph = RandomGraph(seed)
    some = graph.random.sample(PASSES.split(), 2)
    targets = [["--target=ref"], ["--target=host"], [f"--disable={','.join(some)}"]]
    if seed % 2 == 0:
        targets[2] += ["--target=a2", "--sanitize"]
    check_values(tilec, tmp_path, graph.source, graph.inputs, graph.expected, targets=targets)
