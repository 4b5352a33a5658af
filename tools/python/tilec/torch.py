"""Registers a kernel as a PyTorch operator, which torch.compile can trace through."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from . import _arrays
from ._kernels import Kernel, Parameter, Prepared

_CONST, _DIM = 1, 2
# The rest of runtime/abi.h's formulas. Extents are not negative, so a floor truncates.
_OPERATIONS = {
    3: lambda a, b: a + b,
    4: lambda a, b: a - b,
    5: lambda a, b: a * b,
    6: lambda a, b: a // b,
    7: lambda a, b: a % b,
    8: torch.sym_min,
    9: torch.sym_max,
}


def _evaluate(formula: Sequence[int], dimensions: Mapping[int, Any]) -> Any:
    stack, words = [], iter(formula[:-1])
    for word in words:
        if word in (_CONST, _DIM):
            stack.append(next(words) if word == _CONST else dimensions[next(words)])
        else:
            stack[-2:] = [_OPERATIONS[word](*stack[-2:])]
    return stack[0]


def _fake_outputs(
    kernel: Kernel | Prepared, given: Mapping[str, Any], names: Sequence[str]
) -> list[Any]:
    """Sizes may be symbols."""
    dimensions: dict[int, Any] = {}
    tensors = {name: value for name, value in given.items() if isinstance(value, torch.Tensor)}
    shapes: dict[str, Any] = dict(kernel.weight_shapes) if isinstance(kernel, Prepared) else {}
    shapes |= {name: tensor.shape for name, tensor in tensors.items()}
    launcher = kernel.launcher(given)
    for name in shapes:
        type, axes = launcher.describe(name)
        shape = list(shapes[name])
        if type not in _arrays.DTYPE_NAMES:
            shape[-1] *= 2
        for (dim, scale, offset, formula), extent in zip(axes, shape, strict=False):
            if dim >= 0 and not formula:
                dimensions.setdefault(dim, (extent - offset) // scale)
    outputs = []
    for name in names:
        type, axes = launcher.describe(name)
        try:
            shape = [
                _evaluate(formula, dimensions)
                if formula
                else offset + (dim >= 0 and scale * dimensions[dim])
                for dim, scale, offset, formula in axes
            ]
        except KeyError:
            raise TypeError(f"the inputs do not give the shape of '{name}'") from None
        if type not in _arrays.DTYPE_NAMES:
            shape[-1] //= 2
        outputs.append(_arrays.zeros(next(iter(tensors.values())), tuple(shape), type))
    return outputs


def _declared(place: int, parameter: Parameter, is_optional: bool) -> str:
    if parameter.role == "scalar":
        return f"Scalar? {parameter.name}=None" if is_optional else f"Scalar {parameter.name}"
    return f"Tensor{f'(a{place}!)' * (parameter.role == 'inout')} {parameter.name}"


def custom_op(name: str, kernel: Kernel | Prepared) -> Any:
    """As torch.library.custom_op, for a name such as "mine::softmax".

    The operator takes all but the `out` tensors, and returns those. Its `register_autograd` adds a
    backward pass.
    """
    inputs = [p for p in kernel.parameters if p.role != "out"]
    outputs = [p.name for p in kernel.parameters if p.role == "out"]

    def by_name(arguments: Sequence[Any]) -> dict[str, Any]:
        return {p.name: value for p, value in zip(inputs, arguments, strict=False)}

    def run(*arguments: Any) -> Any:
        return kernel(**by_name(arguments))

    def fake(*arguments: Any) -> Any:
        made = _fake_outputs(kernel, by_name(arguments), outputs)
        return tuple(made) if len(made) > 1 else made[0] if made else None

    declared = [
        _declared(i, p, all(q.has_default for q in inputs[i:])) for i, p in enumerate(inputs)
    ]
    schema = f"({', '.join(declared)}) -> ({', '.join(['Tensor'] * len(outputs))})"
    mutated = [p.name for p in inputs if p.role == "inout"]
    operator = torch.library.custom_op(
        name, run, mutates_args=mutated, device_types="cpu", schema=schema
    )
    operator.register_fake(fake)
    return operator
