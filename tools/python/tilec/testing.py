"""Golden-checks a kernel against a Python function, through `tilec test`."""

import copy
import json
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _arrays, _compiler
from ._kernels import Kernel


def _number(value: Any) -> object:
    value = value.item() if hasattr(value, "item") else value
    return value if math.isfinite(value) else str(value)


def _saved(folder: str, name: str, array: Any) -> str:
    np.save(Path(folder, name), _arrays.as_numpy(array))
    return f"{name}.npy"


def _expected(value: Any, type: str) -> np.ndarray[Any, Any]:
    """A reference may work in wider types. Floats are compared with it as f32."""
    array = _arrays.as_numpy(value)
    if type in ("f16", "bf16", "f32"):
        return array.astype(np.float32)
    if type not in _arrays.DTYPE_NAMES:
        return array
    converted = array.astype(_arrays.numpy_dtype(_arrays.dtype_name(type)))
    if type[0] != "f" and (converted != array).any():
        raise AssertionError(f"the reference gave values that are no {type}")
    return converted


def assert_golden(
    kernel: Kernel,
    reference: Callable[..., Any],
    /,
    *arguments: Any,
    targets: Sequence[str] = ("host", "a2"),
    tolerance: Mapping[str, Any] | None = None,
    **named: Any,
) -> None:
    """Both get these arguments, which leave out the `out` tensors.

    The reference returns what the `out` and `inout` tensors should hold, in their order.
    `tolerance` is that of a case file.
    """
    __tracebackhide__ = True
    inputs = [p.name for p in kernel.parameters if p.role != "out"]
    outputs = [p.name for p in kernel.parameters if p.role in ("out", "inout")]
    if len(arguments) > len(inputs):
        raise TypeError(f"{kernel.name} takes {', '.join(inputs)}; its outputs are left out here")
    options = [f"--cpu={kernel.source.cpu}"]
    if "blocks" in named and "blocks" not in inputs:
        options.append(f"--blocks={named.pop('blocks')}")
    given = dict(zip(inputs, arguments, strict=False)) | named
    launcher = kernel.launcher(given)
    tensors = {p.name for p in kernel.parameters if p.role != "scalar"}
    with tempfile.TemporaryDirectory() as folder:
        case = {
            "version": 1,
            "name": kernel.name,
            "kernel": kernel.source.files[0].replace("$", "$$"),
            "entry": kernel.name,
            "defines": kernel.defines,
            "targets": [targets] if isinstance(targets, str) else list(targets),
            "tolerance": dict(tolerance or {}),
            "inputs": {
                n: _saved(folder, n, v) if n in tensors else _number(v) for n, v in given.items()
            },
        }

        def copied(value: Any) -> Any:
            """The reference may update in place."""
            return value.clone() if _arrays.is_torch(value) else copy.copy(value)

        results = reference(*map(copied, arguments), **{n: copied(v) for n, v in named.items()})
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(outputs) or any(result is None for result in results):
            raise TypeError(f"the reference must return values for {', '.join(outputs)}")
        case["expect"] = {
            name: _saved(folder, f"{name}.expected", _expected(result, launcher.describe(name)[0]))
            for name, result in zip(outputs, results, strict=True)
        }
        path = Path(folder, "case.json")
        path.write_text(json.dumps(case, indent=1))
        result = _compiler.run("test", path, *options)
    if result.returncode:
        raise AssertionError((result.stdout + result.stderr).replace(f"{path}: ", "").strip())
