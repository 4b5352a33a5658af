"""Operations along axes: views, reductions, products and sorts. A maker may return None."""

from typing import TYPE_CHECKING

from .exact import converted, fitted, joined, like, product_grid, summable
from .tree import (
    FLOATS,
    INTEGERS,
    STORAGE,
    Expression,
    Extent,
    Grid,
    Shape,
    constant_extent,
    elements,
    extents_text,
)

if TYPE_CHECKING:
    from .expressions import Maker

MOST_AXES = 4
MATRIX_FACTOR = Grid(3, 1)
LONGEST_SORT = 300


def replaced(shape: Shape, axis: int, *extents: Extent) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def widened(make: "Maker", shape: Shape, least: int = 0) -> tuple[Shape, int]:
    axis = make.chance.choice([len(shape), make.chance.randint(0, len(shape))])
    return (*shape[:axis], make.scope.extent(shape, least), *shape[axis:]), axis


def transpose(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if len(shape) < 2:
        return None
    order = make.chance.sample(range(len(shape)), len(shape)) if len(shape) > 2 else [1, 0]
    x = make(type, tuple(shape[order.index(axis)] for axis in range(len(shape))))
    general = f"transpose($, {', '.join(map(str, order))})"
    return like(x, "$.T" if order == [1, 0] else general, shape=shape)


def reshape(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if len(shape) < 2:
        return None
    x = make(type, tuple(make.chance.sample(shape, len(shape))))
    return like(x, f"reshape(${extents_text(shape)})", shape=shape)


def broadcast(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if not shape:
        return None
    return like(make.operand(type, shape), f"broadcast_to(${extents_text(shape)})", shape=shape)


def window(make: "Maker", type: str, shape: Shape) -> Expression | None:
    """Part of a longer tile, which may be made by `repeat` or `cat`."""
    if not shape:
        return None
    axis = make.chance.randrange(len(shape))
    count, before = shape[axis].count, ":, " * axis
    x = make(type, shape)
    if make.chance.often(0.4):
        times = make.chance.choice([2, 3, 16])
        return like(x, f"repeat($, {times}, {axis})[{before}:{count}]")
    size = make.chance.choice([1, 2, 3, 8])
    parts = [x, make(type, replaced(shape, axis, constant_extent(size)))]
    make.chance.shuffle(parts)
    shift = make.chance.randint(0, size)
    template = f"cat([$, $], {axis})[{before}{shift}:{count} + {shift}]"
    if make.chance.often(0.3):
        template = f"split(cat([$, $], {axis}), [{size}, {count}], {axis})[1]"
    return Expression(template, [*parts], type, shape, joined(*parts))


def pick(make: "Maker", type: str, shape: Shape) -> Expression | None:
    """Gathers from a computed tile."""
    if not shape:
        return None
    axis = make.chance.randrange(len(shape))
    source = make.scope.extent(replaced(shape, axis), least=1)
    x = make(type, replaced(shape, axis, source))
    inside = f"clip(i64($), 0, {source.count} - 1)"
    if make.chance.often(0.3):
        return like(x, f"take_along_axis($, {inside}, {axis})", make.indices(shape), shape=shape)
    return like(x, f"$[{':, ' * axis}{inside}]", make.indices((shape[axis],)), shape=shape)


def triangle(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if len(shape) < 2 or type == "bool":
        return None
    name, diagonal = make.chance.choice(["tril", "triu"]), make.chance.randint(-2, 2)
    return like(make(type, shape), f"{name}($, {diagonal})")


def total(name: str, x: Expression, axis: str, shape: Shape, count: int) -> Expression:
    """In the type of `x`. An integer total is of a wider type, which is of no matter here."""
    source = x.type
    if source in INTEGERS:
        return Expression(f"{source}({name}(${axis}))", [x], source, shape)
    x, grid = summable(x, count)
    return converted(Expression(f"{name}(${axis})", [x], "f32", shape, grid), source)


def reduce(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if len(shape) >= MOST_AXES:
        return None
    wide, axis = widened(make, shape)
    text = f", axis = {make.chance.choice([axis, axis - len(wide)])}"
    if not shape and make.chance.often(0.5):
        wide, text = widened(make, wide)[0], ""
    x = make(type, wide)
    if type == "bool":
        return like(x, f"{make.chance.choice(['any', 'all'])}(${text})", shape=shape)
    name = make.chance.choice(["sum", "sum", "sum", "max", "min"] + ["prod"] * (type in INTEGERS))
    if name in ("sum", "prod"):
        return total(name, x, text, shape, elements(wide) // elements(shape))
    grid = x.grid if all(extent.least for extent in wide) else None
    return Expression(f"{name}(${text})", [x], type, shape, grid)


def locate(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if len(shape) >= MOST_AXES:
        return None
    wide, axis = widened(make, shape, least=1)
    x, name = make(make.scope.type(), wide), make.chance.choice(["argmax", "argmin"])
    return converted(Expression(f"{name}($, axis = {axis})", [x], "i64", shape), type)


def scan(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if not shape or type == "bool":
        return None
    axis = make.chance.randrange(len(shape))
    return total("cumsum", make(type, shape), f", {axis}", shape, shape[axis].most)


def factor(make: "Maker", type: str, shape: Shape) -> Expression:
    if type in STORAGE:
        return make.stored(type, shape)
    if len(shape) == 2 and make.chance.often(0.3):
        return like(factor(make, type, shape[::-1]), "$.T", shape=shape)
    x = make.load(type, shape) if make.chance.often(0.5) else make(type, shape)
    return fitted(x, MATRIX_FACTOR)


def multiplied(a: Expression, b: Expression, depth: int, type: str, shape: Shape) -> Expression:
    if type in INTEGERS:
        return Expression(f"{type}($ @ $)", [a, b], type, shape)
    grid = product_grid("f32", a, b, depth)
    return converted(Expression("($ @ $)", [a, b], "f32", shape, grid), type)


def product(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if type == "bool" or len(shape) > 3:
        return None
    floats = ["f32", "f32", "f16", "bf16", "f8e4m3", "f4e2m1"]
    source = make.chance.choice(floats if type in FLOATS else ["i8"] * 5 + ["i4", *INTEGERS])
    inner = make.scope.extent(shape if len(shape) > 2 else shape[:1])
    left, right = (
        (*shape[:-1], inner),
        (*shape[:-2][: make.chance.randrange(2)], inner, *shape[-1:]),
    )
    if len(shape) == 1 and make.chance.often(0.5):
        left, right = (*shape, inner), (inner,)
    a, b = factor(make, source, left), factor(make, source, right)
    return multiplied(a, b, inner.most, type, shape)


def sort(make: "Maker", type: str, shape: Shape) -> Expression | None:
    if not 0 < len(shape) <= 2 or type == "bool" or shape[-1].most > LONGEST_SORT:
        return None
    x, way = make(type, shape), make.chance.choice(["true", "false"])
    names = ["sort($, -1, {})", f"topk($, {shape[-1].count}, -1, {{}})[0]"]
    if make.chance.often(0.4):
        return converted(Expression(f"argsort($, -1, {way})", [x], "i64", shape), type)
    return like(x, make.chance.choice(names).format(way))


WEIGHTS = {
    transpose: 2,
    reshape: 1,
    broadcast: 0.7,
    window: 1.5,
    pick: 1,
    triangle: 0.4,
    reduce: 5,
    locate: 0.7,
    scan: 1,
    product: 2.5,
    sort: 0.15,
}
