"""What a program may name at one place, and slices of it that stay in range and do not race."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .chance import LONG_SIZES, SHORT_SIZES, SMALL, TYPE_WEIGHTS, Chance
from .tree import (
    FLOATS,
    Axis,
    Expression,
    Extent,
    Grid,
    Memory,
    Node,
    Shape,
    constant_extent,
    elements,
    linear,
)

# A float on this grid takes stores on ADDEND, and stays exact however often loops add to it.
TOTAL, ADDEND = Grid(21, 2), Grid(8, 2)

# Makes an integer tile of a shape, in any range.
Indices = Callable[[Shape], Expression]


@dataclass(frozen=True)
class Scale:
    """How much program to write."""

    statements: int  # at most, in the kernel's body
    depth: int  # of an expression
    nesting: int  # of blocks
    elements: int  # that a statement works on, over all the trips of its loops
    blocks: tuple[int, ...]  # of the A2


@dataclass
class Loop:
    index: str
    whole: Extent
    trips: int
    range: Extent | None = None
    is_parallel: bool = False
    # For each memory that a parallel loop touches: the axis and index that keep its trips apart,
    # or None if they only read it.
    claims: dict[Memory, tuple[int, str] | None] = field(default_factory=dict)
    outer: list[Memory] = field(default_factory=list)

    @property
    def position(self) -> str:
        return f"{self.index}.begin" if self.range else self.index


@dataclass
class Index:
    text: Node
    loop: Loop | None = None  # whose trips it keeps apart


class Scope:
    def __init__(self, chance: Chance, scale: Scale, dimensions: list[Extent]) -> None:
        self.chance, self.scale, self.dimensions = chance, scale, dimensions
        self.constants = [constant_extent(chance.choice(s)) for s in (SHORT_SIZES, LONG_SIZES)]
        self.types = [chance.weighted(TYPE_WEIGHTS) for _ in range(chance.randint(1, 3))]
        self.parameters: list[Memory] = []
        self.locals: list[Memory] = []
        self.loops: list[Loop] = []
        self.serials = itertools.count(1)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.serials)}"

    def type(self) -> str:
        """Mostly one of a few, so that statements meet in the same tensors."""
        chance = self.chance
        is_rare = chance.often(0.15 * chance.taste("rare types"))
        return chance.weighted(TYPE_WEIGHTS) if is_rare else chance.choice(self.types)

    @contextmanager
    def block(self, *loops: Loop) -> Iterator[None]:
        known, depth = len(self.locals), len(self.loops)
        for loop in loops:
            loop.outer = self.locals.copy()
        self.loops += loops
        yield
        del self.locals[known:], self.loops[depth:]

    def room(self, shape: Shape) -> int:
        """How long a further axis or loop may be."""
        trips = elements(tuple(constant_extent(loop.trips) for loop in self.loops))
        return max(self.scale.elements // trips // elements(shape), 1)

    def tensor_elements(self, shape: Shape) -> int:
        """Of a tensor that has a slice of this shape for each trip."""
        further = [loop.whole for loop in self.loops if loop.range not in shape]
        return elements((*(extent.whole or extent for extent in shape), *further))

    def extent(self, shape: Shape, least: int = 0, ranges: bool = True) -> Extent:
        """One for a further axis of `shape`."""
        offered = self.dimensions * 3 + self.constants
        offered += [loop.range for loop in self.loops if loop.range and ranges] * 8
        room = self.room(shape)
        fitting = [e for e in offered if e.most <= room and e.least >= least]
        most = 4 * self.scale.elements
        fitting = [e for e in fitting if self.tensor_elements((*shape, e)) <= most]
        return self.chance.choice(fitting) if fitting else constant_extent(min(room, 2))

    def shape(self, rank: int | None = None) -> Shape:
        shape: Shape = ()
        for _ in range(rank or self.chance.weighted({0: 1, 1: 7, 2: 10, 3: 2})):
            shape += (self.extent(shape),)
        return shape

    def add_parameter(self, type: str, axes: list[Axis], role: str) -> Memory:
        grid = self.chance.choice([SMALL, SMALL, None]) if type in FLOATS else None
        memory = Memory(self.name("t"), type, tuple(axes), role, grid)
        memory.values = self.chance.values(type, grid)
        if grid and type == "f32" and memory.is_writable:
            memory.grid = TOTAL
        self.parameters.append(memory)
        return memory

    def new_axis(self, base: Extent) -> Axis:
        spare = self.chance.weighted({0: 12 / self.chance.taste("shifts"), 1: 2, 2: 2, 9: 1})
        times = self.chance.weighted({1: 20 / self.chance.taste("strides"), 2: 1, 5: 0.2})
        return Axis(base, spare, times)

    def new_tensor(self, type: str, shape: Shape, role: str) -> tuple[Memory, Node]:
        """A parameter and a slice of it, which each trip of a parallel loop may write."""
        axes = [self.new_axis(extent.whole or extent) for extent in shape]
        indices = [self.slice(axis, extent) for axis, extent in zip(axes, shape, strict=True)]
        for loop in self.loops:
            needed = loop.is_parallel and role != ""
            if loop.range not in shape and (needed or (len(axes) < 3 and self.chance.often(0.6))):
                place = self.chance.choice([0, 0, self.chance.randint(0, len(axes))])
                axes.insert(place, self.new_axis(loop.whole))
                indices.insert(place, self.position(axes[place], loop))
        if not axes and role != "":
            axes, indices = [Axis(constant_extent(1))], [Index(Node("0"))]
        memory = self.add_parameter(type, axes, role)
        self.claim(memory, indices, writes=role != "")
        return memory, subscript(memory, indices)

    def slice(self, axis: Axis, extent: Extent) -> Index:
        shift = self.chance.randint(0, axis.spare)
        step = self.chance.choice([1, axis.times])
        if extent == axis.base and (axis.spare, axis.times) == (0, 1):
            return Index(Node(":"))
        ends = (
            [f"{extent.text}.begin", f"{extent.text}.end"] if extent.whole else ["0", extent.text]
        )
        text = ":".join(linear(at, step, shift) for at in ends)
        if step > 1:
            text += f":{step}"
        elif extent.whole and not shift:
            text = extent.text
        return Index(Node(text), next((loop for loop in self.loops if loop.range == extent), None))

    def position(self, axis: Axis, loop: Loop) -> Index:
        shift = self.chance.randint(0, axis.spare)
        return Index(Node(linear(loop.position, 1, shift)), loop)

    def gathered(self, axis: Axis, shape: Shape, indices: Indices) -> Index:
        last = axis.last
        if shape == (axis.base,) and not axis.base.whole and self.chance.often(0.5):
            return Index(Node(f"{last} - arange({axis.base.text})"))
        return Index(Node(f"clip(i64($), 0, {last})", [indices(shape)]))

    def element(self, axis: Axis, indices: Indices | None) -> Index | None:
        loops = [loop for loop in self.loops if loop.whole == axis.base]
        if loops and (axis.least == 0 or self.chance.often(0.85)):
            return self.position(axis, self.chance.choice(loops))
        if axis.least == 0:
            return None
        if indices and self.chance.often(0.3):
            return self.gathered(axis, (), indices)
        return Index(Node(self.chance.choice(["0", axis.last])))

    def index(self, memory: Memory, shape: Shape, indices: Indices | None) -> list[Index] | None:
        chosen, left = [], list(shape)
        for place, axis in enumerate(memory.axes):
            index: Index | None = None
            may_skip = len(memory.axes) - place > len(left)
            if left and not (may_skip and self.chance.often(0.5)):
                # NumPy moves a gathered axis to the front if it stands apart from a scalar index.
                gathers = axis.least > 0 and (len(memory.axes) == len(shape) or place == 0)
                if indices and gathers and self.chance.often(0.2 * self.chance.taste("gathers")):
                    index, indices = self.gathered(axis, (left.pop(0),), indices), None
                elif axis.base in (left[0], left[0].whole):
                    index = self.slice(axis, left.pop(0))
            if (index := index or self.element(axis, indices)) is None:
                return None
            chosen.append(index)
        return None if left else chosen

    def claim(self, memory: Memory, indices: list[Index], writes: bool) -> bool:
        """Records an access, unless trips of a parallel loop might then race."""
        claims = []
        for loop in self.loops if memory.is_writable else []:
            if not loop.is_parallel or (memory.role == "var" and memory not in loop.outer):
                continue
            own = [(axis, str(i.text)) for axis, i in enumerate(indices) if i.loop is loop]
            claim = loop.claims.get(memory, own[0] if own and memory.role != "var" else None)
            if writes if claim is None else claim not in own:
                return False
            claims.append((loop, claim))
        for loop, claim in claims:
            loop.claims[memory] = claim
        return True

    def find(
        self, types: list[str], shape: Shape, writes: bool, indices: Indices | None
    ) -> tuple[Memory, Node] | None:
        """A slice of something that is there already. It favours locals."""
        known = [
            m for m in self.parameters + self.locals * 3 if m.type in types and not m.tolerance
        ]
        known = [memory for memory in known if memory.is_writable or not writes]
        for memory in self.chance.sample(known, min(len(known), 12)):
            chosen = self.index(memory, shape, indices)
            if chosen is not None and self.claim(memory, chosen, writes):
                return memory, subscript(memory, chosen)
        return None


def subscript(memory: Memory, indices: list[Index]) -> Node:
    if all(index.text.template == ":" for index in indices):
        return Node(memory.name)
    return Node(f"{memory.name}[{', '.join('$' * len(indices))}]", [i.text for i in indices])
