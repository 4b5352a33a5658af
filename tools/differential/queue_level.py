"""Random bodies of `per_block` kernels. Each trip loads two rows, works on them, and stores."""

from .chance import SMALL
from .scope import Scope
from .tree import BITS, FLOATS, Axis, Block, Node, constant_extent

SIZE = 512  # elements in a buffer
BLOCK_BYTES, REPEAT_BYTES = 32, 256
ARITHMETIC = ["i16", "i32", "f16", "f32"]
REAL = ["f16", "f32"]
# Operands after the destination: `x` is any buffer, `p` one that holds what was loaded, so that
# products and sums of it are exact, and `s` a scalar.
INSTRUCTIONS = {
    "vadd xx, vsub xx, vmul pp, vmax xx, vmin xx": ARITHMETIC,
    "vadds xs, vmuls ps, vmaxs xs, vmins xs": ARITHMETIC,
    "vdiv xp, vmla pp, vaxpy ps, vlrelu ps, vabs x, vsqrt x": REAL,
    "vand xx, vor xx, vnot x": ["i16", "u16"],
    "vrelu x": ["i32", *REAL],
    "vshl xs, vshr xs": ["i16", "i32", "u16", "u32"],
    "vcopy x, duplicate s": [*ARITHMETIC, "u16", "u32", "bf16"],
}
REDUCTIONS = ["vcadd", "vcgadd", "vcgmax", "vcgmin", "vcpadd", "vcmax", "vcmin"]
CONVERSIONS = {"f16": ["f32", "i16", "i32"], "f32": ["f16", "bf16", "i32", "i16"]}
CONVERSIONS |= {"i32": ["f32"], "i16": ["f32", "f16"], "bf16": ["f32", "i32"]}
LOADED, RESULTS = ["a", "b"], ["result", "spare"]


class QueueWriter:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.chance = scope, scope.chance
        self.type = self.chance.weighted(
            {"f32": 4, "f16": 3, "i32": 2, "i16": 2, "u16": 1, "u32": 1, "bf16": 1}
        )
        self.other = self.chance.choice(CONVERSIONS.get(self.type, ["i32"]))
        self.block = BLOCK_BYTES * 8 // BITS[self.type]
        self.lanes = REPEAT_BYTES * 8 // BITS[self.type]
        self.rows = min(scope.dimensions, key=lambda dimension: dimension.most)
        self.nesting = 0

    def tensor(self, type: str, role: str) -> str:
        memory = self.scope.add_parameter(
            type, [Axis(self.rows), Axis(constant_extent(SIZE))], role
        )
        memory.values = self.chance.values(type, SMALL)
        return f"{memory.name}[row, :]"

    def body(self) -> list[Node]:
        self.source, self.sink = self.tensor(self.type, ""), self.tensor(self.type, "inout")
        whole = f"{self.type}[{SIZE}]"
        declarations = [
            f"queue in_q: vecin {whole}, buffers = {self.chance.choice([2, 4])};",
            f"queue out_q: vecout {whole}, buffers = {self.chance.choice([1, 2])};",
            f"buffer spare: {whole};\nbuffer other: {self.other}[{SIZE}];",
            f"buffer bits: u8[{SIZE // 8}];\nbuffer offsets: u32[{SIZE}];",
        ]
        start = "let (first, second) = (in_q.alloc(), in_q.alloc());\n"
        start += f"data_copy(first, {self.source}, {SIZE});\n"
        start += f"data_copy(second, {self.tensor(self.type, '')}, {SIZE});\n"
        start += "in_q.enque(first);\nin_q.enque(second);\n"
        start += "let (a, b, result) = (in_q.deque(), in_q.deque(), out_q.alloc());\n"
        start += f"vcopy(result, a, {SIZE});\nduplicate(spare, 1, {SIZE});\n"
        start += f"duplicate(other, 2, {SIZE});"
        finish = "out_q.enque(result);\nin_q.free(a);\nin_q.free(b);\nlet done = out_q.deque();\n"
        for type, buffer in (self.type, "done"), (self.type, "spare"), (self.other, "other"):
            finish += f"data_copy_pad({self.tensor(type, 'inout')}, {buffer}, {self.count(400)});\n"
        work = self.statements(2 + self.scope.scale.statements)
        trip = Node(f"{start}\n{{\n$}}\n{finish}out_q.free(done);", [work])
        loop = f"for row in block_idx..{self.rows.text} step block_num {{\n$}}"
        return [Node("\n".join([*declarations, loop]), [Block("", [trip])])]

    def statements(self, most: int) -> Block:
        weights = {self.instruction: 10, self.reduce: 2, self.convert: 2, self.select: 1.5}
        weights |= {self.rearrange: 1.5, self.move: 3, self.tiles: 3, self.nest: 2}
        count = self.chance.randint(1, most)
        return Block("", [Node(self.chance.first_that_can(weights)) for _ in range(count)])

    def count(self, least: int = 0, most: int = SIZE) -> str:
        if self.chance.often(0.3):
            return f"{least} + (row * 37 + {self.rows.text}) % {most - least + 1}"
        return str(self.chance.choice([most, self.chance.randint(max(least, 1), most)]))

    def span(self, operands: list[str]) -> str:
        """A count, or a mask with repeats and strides. It stays within half a buffer."""
        half = SIZE // 2
        if self.chance.often(0.5):
            return self.count(most=half)
        bits = [self.chance.getrandbits(63), self.chance.getrandbits(63) * (self.lanes > 64)]
        mask = self.chance.choice([self.chance.randint(1, self.lanes), bits])
        repeat = self.chance.randint(1, half // self.lanes)
        options = [f"mask = {mask}", f"repeat = {repeat}"]
        for name in operands:
            if self.chance.often(0.4):
                strides = self.chance.choice([(0, 1), (1, 0), (1, 4), (0, 0)])
                options.append(f"{name}_block_stride = {strides[0]}")
                options.append(f"{name}_repeat_stride = {strides[1]}")
        return ", ".join(options)

    def at(self, buffer: str) -> str:
        start = self.chance.choice(
            [0, 0, self.block * self.chance.randint(1, SIZE // 2 // self.block)]
        )
        return f"{buffer}[{start}:]" if start else buffer

    def scalar(self) -> str:
        return str(self.chance.choice([0.5, -2, 3] if self.type in FLOATS else [0, 1, 3, 11]))

    def instruction(self) -> str:
        known = [names for names, types in INSTRUCTIONS.items() if self.type in types]
        name, kinds = self.chance.choice(", ".join(known).split(", ")).split()
        result, unwritten = self.chance.sample(RESULTS, 2)
        operands, strided = [self.at(result)], []
        sources = ["src0", "src1"] if len(kinds.strip("s")) == 2 else ["src"]
        for kind in kinds:
            if kind == "s":
                operands.append(self.scalar())
            elif kind == "x" and self.chance.often(0.3):
                operands.append(operands[0])
            else:
                operands.append(self.at(self.chance.choice(LOADED + [unwritten] * (kind == "x"))))
                strided.append(sources[len(operands) - 2])
        return f"{name}({', '.join(operands)}, {self.span(strided)});"

    def reduce(self) -> str | None:
        if self.type not in REAL:
            return None
        name = self.chance.choice(REDUCTIONS)
        # The bits of an index might be those of a NaN.
        order = ", order = only_value" if name in ("vcmax", "vcmin") else ""
        mask, repeat = self.chance.randint(1, self.lanes), self.chance.randint(1, 2)
        operands = f"{self.at(self.chance.choice(RESULTS))}, {self.at('a')}"
        return f"{name}({operands}, mask = {mask}, repeat = {repeat}{order});"

    def convert(self) -> str | None:
        if self.type not in CONVERSIONS:
            return None
        rounds = self.type in FLOATS and self.other != "f32"
        mode = self.chance.choice(["rint", "floor", "ceil", "trunc", "round"]) if rounds else "rint"
        source = self.at(self.chance.choice(LOADED + RESULTS))
        return f"vconv(other, {source}, {self.count(most=SIZE // 2)}, mode = {mode});"

    def select(self) -> str | None:
        if self.type not in REAL:
            return None
        test = self.chance.choice(["eq", "ne", "lt", "le", "gt", "ge"])
        left = self.chance.choice(LOADED + RESULTS)
        name, right = self.chance.choice([("vcmpv", "b"), ("vcmpvs", self.scalar())])
        otherwise = self.chance.choice(["b", self.scalar()])
        choice = f"vsel({self.chance.choice(RESULTS)}, bits, a, {otherwise}, {self.count()});"
        return f"{name}_{test}(bits, {left}, {right}, {SIZE});\n{choice}"

    def rearrange(self) -> str:
        result, source = self.chance.sample(RESULTS, 2)
        scattered = f"u32(arange({SIZE}) * 29 % {SIZE} * {BITS[self.type] // 8})"
        forms = [
            f"vbrcb({self.at(result)}, {self.at(source)}, 16);",
            f"offsets[:] = {scattered};\nvgather({result}, {source}, offsets, {self.count()});",
        ]
        if BITS[self.type] == 16:
            forms.append(f"vtranspose({self.at(result)}, {self.at(source)});")
        return self.chance.choice(forms)

    def move(self) -> str:
        result, source = self.chance.sample(RESULTS, 2)
        bursts, length, *gaps = (self.chance.randint(low, low + 1) for low in (2, 1, 0, 0))
        in_bursts = (
            f"bursts = {bursts}, length = {length}, src_gap = {gaps[0]}, dst_gap = {gaps[1]}"
        )
        tensor = self.chance.choice([self.source, self.sink])
        padding = f"pad_left = {self.chance.randint(1, 8)}, pad_value = {self.scalar()}"
        origin = self.chance.choice([tensor, source])
        return self.chance.choice(
            [
                f"data_copy({self.at(result)}, {origin}, {in_bursts});",
                f"data_copy({self.sink}, {self.at(source)}, {in_bursts});",
                f"data_copy({result}, {tensor}, ({self.count()}) / 16 * 16);",
                f"data_copy_pad({result}, {tensor}, {self.count(1, 400)}, {padding});",
                f"data_copy_pad({self.sink}, {self.at(source)}, {self.count(most=SIZE // 2)});",
            ]
        )

    def tiles(self) -> str:
        count = self.count(most=SIZE // 2)
        result = self.chance.choice(RESULTS)
        x, y, z = (
            f"{self.at(name)}[:{count}]"
            for name in (result, *self.chance.sample(LOADED + RESULTS, 2))
        )
        forms = [f"{y} + {z}", f"maximum({y}, {z})", f"where({y} < {z}, {y}, 1)", f"{y} - a[3]"]
        return f"{x} = {self.chance.choice([*forms, f'max({y})'])};"

    def nest(self) -> str | None:
        if self.nesting == 2:
            return None
        self.nesting += 1
        body = self.statements(3)
        self.nesting -= 1
        heads = [f"for {self.scope.name('j')} in 0..row % 3", "if row % 2 == 0", "if a[0] < b[1]"]
        return f"{self.chance.choice(heads)} {{\n{body}}}"
