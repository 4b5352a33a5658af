"""What DLPack leaves to each library: its names for types, and making an array."""

import functools
import importlib
import sys
from typing import Any

import numpy as np

# NumPy, ml_dtypes and PyTorch agree on these. A 4-bit type comes as bytes.
DTYPE_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32)},
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
}
TILE_TYPES = {dtype: name for name, dtype in DTYPE_NAMES.items()}


def dtype_name(type: str) -> str:
    return DTYPE_NAMES.get(type, "uint8")


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(np, name, None) or getattr(importlib.import_module("ml_dtypes"), name))


def name_of(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def tile_type(dtype: object, parameter: str) -> str:
    if name_of(dtype) not in TILE_TYPES:
        raise TypeError(
            f"'{parameter}' holds {dtype}, which Tile lacks; convert it, say to float32"
        )
    return TILE_TYPES[name_of(dtype)]


def is_torch(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def hooks_of(kind: type) -> tuple[object, object, object]:
    """The members of `Library` in native/tensors.c."""
    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    torch = sys.modules.get("torch")
    if torch and issubclass(kind, torch.Tensor):
        return exchange, torch.Tensor.is_neg, torch.autograd.graph.increment_version
    return exchange, None, None


def zeros(like: Any, shape: tuple[int, ...], type: str) -> Any:
    if is_torch(like):
        return like.new_zeros(shape, dtype=getattr(sys.modules["torch"], dtype_name(type)))
    return np.zeros(shape, numpy_dtype(dtype_name(type)))


def export_otherwise(array: Any, parameter: str, type: str) -> tuple[object, bool]:
    """A capsule for what DLPack 1 would not give, and whether it holds the type's codes."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"'{parameter}' takes an array or a tensor, not {array.__class__.__name__}")
    holds_codes = isinstance(array, np.ndarray) and array.dtype.isbuiltin == 2
    if holds_codes and array.dtype.name != dtype_name(type):
        raise TypeError(f"'{parameter}' must be {type}, but is {array.dtype}")
    array = array.view(f"u{array.itemsize}") if holds_codes else array
    array = array.detach() if is_torch(array) else array
    try:
        try:
            return array.__dlpack__(max_version=(1, 1)), holds_codes
        except TypeError:  # it knows only the first protocol
            return array.__dlpack__(), holds_codes
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"'{parameter}' cannot be passed: {str(error).splitlines()[0]}") from None


def as_numpy(array: Any) -> np.ndarray[Any, Any]:
    if not is_torch(array):
        return np.asarray(array)
    codes = (
        array.detach()
        .resolve_neg()
        .view(getattr(sys.modules["torch"], f"int{8 * array.element_size()}"))
    )
    return np.asarray(codes).view(numpy_dtype(name_of(array.dtype)))
