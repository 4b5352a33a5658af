"""Random statements of the graph, tensor and tile levels. A maker may return None."""

from dataclasses import dataclass, field

from . import axes
from .chance import HUGE_SIZES, SHORT_SIZES, SMALL
from .exact import fitted, joined
from .expressions import Maker
from .scope import ADDEND, TOTAL, Loop, Scope, subscript
from .tree import (
    FLOATS,
    INTEGERS,
    STORAGE,
    TYPES,
    Axis,
    Block,
    Expression,
    Extent,
    Memory,
    Node,
    Shape,
    constant_extent,
    elements,
)

TILE_SIZES = [1, 2, 3, 8, 16, 17, 32, 64, 100]


@dataclass
class Callee:
    """A kernel whose parameters have the names that its caller gives them."""

    name: str
    body: Block
    visible: list[Memory]
    call: Node


@dataclass
class Writer:
    scope: Scope
    has_loops: bool
    is_graph: bool = False
    nesting: int = 0
    callees: list[Callee] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.chance = self.scope.chance

    @property
    def make(self) -> Maker:
        depth = self.chance.weighted({0: 1, 1: 4, 2: 5, 3: 2})
        return Maker(self.scope, min(depth, self.scope.scale.depth))

    def statements(self, count: int) -> list[Node]:
        nests = self.nesting < self.scope.scale.nesting
        loops = nests * (5 - self.nesting if self.has_loops else 0.3)
        weights = {
            self.let: 3,
            self.var: 2 if self.has_loops else 0.5,
            self.store: 4,
            self.overwrite: 0.5,
            self.revisit: 0.6,
            self.store_approximate: 0.5,
            self.store_narrow: 0.3,
            self.add_product: 0.25,
            self.store_deep_product: 0.15 * (self.nesting == 0),
            self.scatter: 0.4,
            self.loop: loops,
            self.repeat: loops / 12,
            self.fill_rows: loops / 6,
            self.branch: 0.8 * nests,
            self.leave: 0.6,
            self.call: (3 if self.is_graph else 0.3) * (self.nesting == 0),
            self.tile_shape: 0.2 * (self.nesting == 0 and not self.is_graph),
        }
        known = len(self.scope.locals)
        made = [self.chance.first_that_can(weights) for _ in range(count)]
        for memory in self.scope.locals[known:]:
            is_unread = sum(memory.name in str(statement) for statement in made) < 2
            if is_unread or (memory.role == "var" and self.chance.often(0.7)):
                made.append(self.keep(memory))
        return made

    def block(self, *loops: Loop) -> Block:
        self.nesting += 1
        with self.scope.block(*loops):
            count = min(self.chance.weighted({1: 4, 2: 4, 3: 2}), self.scope.scale.statements)
            block = Block("", self.statements(count))
        self.nesting -= 1
        return block

    def keep(self, local: Memory) -> Node:
        """Stores a local, so that it counts."""
        shape = tuple(axis.base for axis in local.axes)
        memory, place = self.scope.new_tensor(local.type, shape, "out")
        memory.grid = None
        return Node("$ = $;", [place, Expression(local.name, [], local.type, shape)])

    def declare(self, role: str, value: Expression) -> Memory:
        whole = tuple(map(Axis, value.shape))
        memory = Memory(self.scope.name("v") + "_", value.type, whole, role, value.grid)
        self.scope.locals.append(memory)
        return memory

    def let(self) -> Node:
        value = self.make(self.scope.type(), self.scope.shape())
        return Node(f"let {self.declare('let', value).name} = $;", [value])

    def var(self) -> Node:
        type = self.scope.type()
        is_total = type == "f32" and self.chance.often(0.7)
        value = fitted(self.make(type, self.scope.shape()), ADDEND if is_total else None)
        memory = self.declare("var", value)
        memory.grid = TOTAL if is_total else None
        return Node(f"var {memory.name} = $;", [value])

    def target(self) -> tuple[Memory, Node, Shape]:
        scope, shape = self.scope, self.scope.shape()
        variables = [memory for memory in scope.locals if memory.role == "var"]
        if variables and self.chance.often(0.6):
            shape = tuple(axis.base for axis in self.chance.choice(variables).axes)
            shape = tuple(extent for extent in shape if self.chance.often(0.8))
            shape = shape if elements(shape) <= 8 * scope.room(()) else ()
        found = self.chance.often(0.7) and scope.find(TYPES, shape, True, self.make.indices)
        role = self.chance.choice(["out", "inout"])
        return *(found or scope.new_tensor(scope.type(), shape, role)), shape

    def overwrite(self) -> Node | None:
        """Changes memory under a value that was read from it, and is used later."""
        memory, place, shape = self.target()
        indices = self.scope.index(memory, shape, self.make.indices)
        if indices is None or not self.scope.claim(memory, indices, writes=False):
            return None
        read = Expression("$", [subscript(memory, indices)], memory.type, shape, memory.grid)
        if self.chance.often(0.7):
            other = self.make.leaf(memory.type, shape)
            parts: list[Node] = [self.make.leaf("bool", shape), read, other]
            read = Expression("where($, $, $)", parts, memory.type, shape, joined(read, other))
        store = Node("$ = $;", [place, fitted(self.make.number(memory.type), memory.grid)])
        store = store if self.chance.often(0.5) else self.store_to(memory, place, shape)
        text = f"let {self.declare('let', read).name} = $; $"
        if self.chance.often(0.5):  # the same words, which now mean another value
            return Node(f"{text} let {self.declare('let', read).name} = $;", [read, store, read])
        return Node(text, [read, store])

    def revisit(self) -> Node | None:
        """Reads and writes a few parts of one tensor, which may or may not be the same part."""
        scope, chance = self.scope, self.chance
        if any(loop.is_parallel for loop in scope.loops):
            return None
        type, shape = scope.type(), scope.shape(chance.randint(1, 2))
        whole = [scope.new_axis(extent.whole or extent) for extent in shape]
        whole.insert(chance.randint(0, len(shape)), Axis(constant_extent(2)))
        memory = scope.add_parameter(type, whole, "inout")
        tries = [scope.index(memory, shape, self.make.indices) for _ in range(8)]
        parts = [subscript(memory, indices) for indices in tries if indices][:3]

        def step() -> Node:
            place, source = chance.choice(parts), chance.choice(parts)
            read = Expression("$", [source], type, shape, memory.grid)
            if chance.often(0.3):
                return Node(f"let {self.declare('let', read).name} = $;", [read])
            if chance.often(0.4):
                return Node("$ = $;", [place, read])
            return self.store_to(memory, place, shape)

        if not parts:
            return None
        return Node("$", [Block("", [step() for _ in range(chance.randint(3, 6))])])

    def store(self) -> Node:
        return self.store_to(*self.target())

    def store_to(self, memory: Memory, place: Node, shape: Shape) -> Node:
        value = (self.make.operand if self.chance.often(0.15) else self.make)(memory.type, shape)
        operators = ["="] * 3
        if memory.type in INTEGERS:
            operators += ["+=", "+=", "-=", "*=", "^=", "|="]
        elif memory.type in FLOATS and memory.grid in (None, TOTAL):
            operators += ["+=", "+=", "-="]
        value = fitted(value, ADDEND if memory.grid == TOTAL else memory.grid)
        return Node(f"$ {self.chance.choice(operators)} $;", [place, value])

    def store_approximate(self) -> Node:
        type, shape = self.chance.choice(["f32", *FLOATS]), self.scope.shape()
        value, tolerance = self.make.approximate(type, shape)
        memory, place = self.scope.new_tensor(type, shape, "out")
        memory.tolerance = tolerance
        return Node("$ = $;", [place, value])

    def store_narrow(self) -> Node:
        type, shape = self.chance.choice(STORAGE), self.scope.shape()
        _, place = self.scope.new_tensor(type, shape, "out")
        return Node(f"$ = {type}($);", [place, self.make(self.scope.type(), shape)])

    def add_product(self) -> Node | None:
        type, shape = self.chance.choice(["f32", "i32"]), self.scope.shape(2)
        product = axes.product(self.make, type, shape)
        memory, place = self.scope.new_tensor(type, shape, "inout")
        # A tolerance of its own keeps other statements from it, so that the sums stay exact.
        memory.values, memory.tolerance = self.chance.values(type, SMALL), {"atol": 0}
        return product and Node("$ += $;", [place, product])

    def store_deep_product(self) -> Node:
        """Its inner axis is cut into parts for the cache, and is longer than the scale allows."""
        source = self.chance.choice(["f32", "f32", "f16", "bf16", "i8"])
        type = "i32" if source == "i8" else "f32"
        rows, inner, columns = (
            constant_extent(self.chance.choice(sizes))
            for sizes in (SHORT_SIZES, HUGE_SIZES, [*SHORT_SIZES, 33, 65])
        )
        make = Maker(self.scope, -1)  # which only loads
        a, b = (axes.factor(make, source, shape) for shape in ((rows, inner), (inner, columns)))
        value = axes.multiplied(a, b, inner.most, type, (rows, columns))
        memory, place = self.scope.new_tensor(type, value.shape, "out")
        return Node("$ = $;", [place, fitted(value, memory.grid)])

    def scatter(self) -> Node | None:
        if any(loop.is_parallel for loop in self.scope.loops):
            return None
        type = self.chance.choice([*INTEGERS, "f32"])
        shape = self.scope.shape(2)
        rows, columns = Axis(self.scope.extent(shape[1:], ranges=False), spare=1), shape[1]
        if columns.whole:
            return None
        indices, values = self.make.indices(shape[:1]), fitted(self.make(type, shape), ADDEND)
        memory = self.scope.add_parameter(type, [rows, Axis(columns)], "inout")
        inside = f"clip(i64($), 0, {rows.base.text})"
        forms = ["{}[{}, :] = $;", "{}[{}, :] += $;", "index_add({}, {}, $);"]
        return Node(self.chance.choice(forms).format(memory.name, inside), [indices, values])

    def counted(self, is_parallel: bool) -> tuple[Loop, str]:
        whole = self.scope.extent((), ranges=False)
        if self.chance.often(0.5):
            name, size = self.scope.name("r"), self.chance.choice(TILE_SIZES)
            part = Extent(name, min(size, whole.most), 1, whole)
            loop = Loop(name, whole, -(-whole.most // size), part, is_parallel)
            return loop, f"{name} in tiles({whole.text}, {size})"
        name = self.scope.name("j")
        begin, end = self.chance.weighted({"0": 8, "1": 1, "5": 0.5}), whole.text
        outer = [loop for loop in self.scope.loops if loop.whole == whole]
        if outer and self.chance.often(0.6):
            loop = self.chance.choice(outer)
            begin, end = self.chance.choice([(begin, loop.position), (loop.position, end)])
            if loop.range:
                begin, end = loop.position, f"{loop.index}.end"
        step = self.chance.weighted({"": 8, " step 2": 1, " step 7": 0.5})
        return Loop(name, whole, whole.most, None, is_parallel), f"{name} in {begin}..{end}{step}"

    def loop(self) -> Node:
        is_parallel = self.chance.often(0.3 if self.nesting else 0.55)
        loop, text = self.counted(is_parallel)
        loops = [loop]
        if self.chance.often(0.15):
            with self.scope.block(loop):
                inner, inner_text = self.counted(is_parallel)
            if loop.index not in inner_text:
                loops, text = [loop, inner], f"{text}, {inner_text}"
        keyword = "parallel" if is_parallel else "for"
        return Node(f"{keyword} {text} {{\n$}}", [self.block(*loops)])

    def repeat(self) -> Node:
        """A `while` that data may end early."""
        name, whole = self.scope.name("w"), constant_extent(3)
        condition = self.make("bool", ())
        body = self.block(Loop(f"({name} - 1)", whole, 3))
        head = f"while {name} < 3 && ({name} == 0 || $) {{\n    {name} += 1;\n"
        return Node(f"var {name} = 0;\n{head}$}}", [condition, body])

    def fill_rows(self) -> Node:
        type, rows = self.scope.type(), self.scope.extent((), ranges=False)
        columns, index = self.scope.extent((rows,)), self.scope.name("j")
        with self.scope.block(Loop(index, rows, rows.most)):
            row = self.make(type, (columns,))
        name = self.declare("let", Expression("", [], type, (rows, columns), row.grid)).name
        head = f"var {name} = zeros({type}, {rows.text}, {columns.text});\n"
        return Node(f"{head}for {index} in 0..{rows.text} {{ {name}[{index}, :] = $; }}", [row])

    def branch(self) -> Node:
        parts = [self.make("bool", ()), self.block()]
        if self.chance.often(0.5):
            return Node("if $ {\n$}", parts)
        return Node("if $ {\n$} else {\n$}", [*parts, self.block()])

    def leave(self) -> Node | None:
        loops = self.scope.loops
        words = ["continue"] if loops else []
        words += ["break"] if loops and not loops[-1].is_parallel else []
        if not self.is_graph and not any(loop.is_parallel for loop in loops):
            words += ["return"] * self.chance.often(0.2)
        if not words:
            return None
        return Node(f"if $ {{ {self.chance.choice(words)}; }}", [self.make("bool", ())])

    def call(self) -> Node:
        inner = Writer(self.scope, has_loops=self.chance.often(0.6), is_graph=True)
        # A scalar `var` cannot be passed for the callee to assign.
        hidden, self.scope.locals = self.scope.locals, [m for m in self.scope.locals if m.axes]
        callee = Callee(self.scope.name("k"), inner.block(), self.scope.locals, Node(""))
        self.scope.locals = hidden
        self.callees.append(callee)
        return callee.call

    def tile_shape(self) -> Node:
        sizes = self.chance.sample(TILE_SIZES, self.chance.randint(1, 2))
        return Node(f"tile_shape({', '.join(map(str, sizes))});")
