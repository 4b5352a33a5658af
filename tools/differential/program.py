"""A whole random program, as a source file and a case file for `tilec test`."""

import json
import re
from pathlib import Path

from .chance import HUGE_SIZES, LONG_SIZES, SHORT_SIZES, Chance
from .queue_level import QueueWriter
from .scope import Scale, Scope
from .statements import Callee, Writer
from .tree import Axis, Block, Extent, Memory

LEVELS = {"tile": 9, "tensor": 4, "graph": 5, "queue": 2}
# A large program costs as much to try as ten small ones, which find more faults between them.
SCALES = {
    Scale(1, 3, 2, 3000, (1, 2, 3)): 68,
    Scale(2, 2, 2, 5000, (1, 2, 3)): 27,
    Scale(4, 3, 3, 30000, (1, 2, 3, 24)): 5,
}
DIMENSIONS = "MNK"


def words(text: object) -> set[str]:
    return set(re.findall(r"\w+", str(text)))


class Program:
    def __init__(self, seed: int) -> None:
        self.seed, chance = seed, Chance(seed)
        self.level, scale = chance.weighted(LEVELS), chance.weighted(SCALES)
        kinds = [SHORT_SIZES, chance.choice([SHORT_SIZES, LONG_SIZES])]
        kinds.append(HUGE_SIZES if chance.often(0.15) else LONG_SIZES)
        chance.shuffle(kinds)
        largest = {name: chance.choice(kind) for name, kind in zip(DIMENSIONS, kinds, strict=True)}
        least = {name: chance.randrange(2) for name in DIMENSIONS}
        smaller = {name: chance.randint(1, most) for name, most in largest.items()}
        edge = {name: chance.choice([least[name], 1, most]) for name, most in largest.items()}
        self.sizes = [largest, smaller, edge]
        self.bounds = {name: most * chance.weighted({1: 3, 2: 1}) for name, most in largest.items()}
        self.bounds = {name: bound for name, bound in self.bounds.items() if chance.often(0.93)}
        self.blocks = chance.choice(scale.blocks)

        extents = [Extent(name, largest[name], least[name]) for name in DIMENSIONS]
        scope = Scope(chance, scale, extents)
        writer = Writer(scope, self.level == "tile", self.level == "graph")
        if self.level == "queue":
            self.body = Block("", QueueWriter(scope).body())
        else:
            self.body = Block("", writer.statements(chance.randint(1, scale.statements)))
            while not any(m.is_writable and m.name in words(self.body) for m in scope.parameters):
                self.body.parts.append(writer.store())
        self.callees, self.parameters = writer.callees, scope.parameters
        # A kernel learns a dimension from a parameter's shape.
        self.rulers = {d.text: scope.add_parameter("u8", [Axis(d)], "") for d in scope.dimensions}
        for memory in self.parameters:
            if self.level == "graph" and memory.role == "" and chance.often(0.35):
                memory.role = "const"

    def used(self, body: Block, known: list[Memory]) -> tuple[list[Memory], list[str]]:
        """The parameters and dimensions that a body needs."""
        named = words(body)
        memories = [memory for memory in known if memory.name in named]
        given = words([axis.base.text for memory in memories for axis in memory.axes])
        memories += [self.rulers[name] for name in DIMENSIONS if name in named - given]
        return memories, [name for name in DIMENSIONS if name in named | given]

    def called(self) -> list[Callee]:
        """The kernels whose calls the shrinker has left."""
        return [callee for callee in self.callees if callee.call in self.body.descendants()]

    def callee_text(self, callee: Callee) -> str:
        memories, _ = self.used(callee.body, self.parameters + callee.visible)
        arguments = ", ".join(f"{memory.name} = {memory.name}" for memory in memories)
        callee.call.template = f"{callee.name}({arguments});"
        declared = [memory.declared("inout" if memory.is_writable else "") for memory in memories]
        return f"kernel {callee.name}({', '.join(declared)}) {{\n{callee.body}}}\n\n"

    def write(self, case: Path) -> None:
        """Writes the case file and, beside it, the source."""
        source = "".join(map(self.callee_text, self.called()))
        memories, dimensions = self.used(self.body, self.parameters)
        declared = ", ".join(memory.declared(memory.role) for memory in memories)
        bounds = [f"{name} <= {self.bounds[name]}" for name in dimensions if name in self.bounds]
        source += f"{'graph' if self.level == 'graph' else 'kernel'} random({declared})"
        source += " per_block" if self.level == "queue" else ""
        source += f"\n    requires {' && '.join(bounds)}\n" if bounds else " "
        source += f"{{\n{self.body}}}\n"
        case.with_suffix(".tile").write_text(source)

        inputs = {
            m.name: {"choice": m.values} if m.axes else m.values[3 % len(m.values)]
            for m in memories
        }
        sizes = [{name: size[name] for name in dimensions} for size in self.sizes]
        tolerances = {memory.name: memory.tolerance for memory in memories if memory.tolerance}
        keys = {
            "version": 1,
            "kernel": f"{case.stem}.tile",
            "entry": "random",
            **({"sweep": sizes} if dimensions else {}),
            "targets": ["host", "a2"],
            "inputs": inputs,
            "reference": {},
            "tolerance": {"rtol": 0, "atol": 0, **tolerances},
        }
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(keys[key])}" for key in keys)
        case.write_text(f"{{\n{lines}\n}}\n")
