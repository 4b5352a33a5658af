"""A source file as an object, and its entries as functions."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from . import _arrays, _compiler
from ._compiler import Define
from ._native import Launcher


@dataclass(frozen=True)
class Parameter:
    name: str
    role: str  # "in", "out", "inout", "const" or "scalar"
    has_default: bool
    open_type: str | None = None  # the compile-time parameter that its argument decides


@dataclass(frozen=True)
class Source:
    files: list[str]  # the main one first
    digest: str
    version: str  # of the compiler
    cpu: str
    options: list[str]


class Kernel:
    """It is compiled at its first call, and again for each set of types that it is generic in."""

    def __init__(self, source: Source, entry: Mapping[str, Any]) -> None:
        self.name: str = entry["name"]
        self.source = source
        self.defines: dict[str, str] = entry["defines"]
        self.parameters = [Parameter(**parameter) for parameter in entry["parameters"]]
        self._typed = [
            (place, p.name)
            for place, p in enumerate(self.parameters)
            if p.open_type and p.role != "scalar"
        ]
        self._launchers: dict[tuple[object, ...], Launcher] = {}

    def __repr__(self) -> str:
        return f"<tilec.Kernel {self.name}({', '.join(p.name for p in self.parameters)})>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_launchers": {}}

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Returns the `out` tensors, and makes those that are left out."""
        dtypes: tuple[object, ...] = ()
        for place, name in self._typed:
            given = arguments[place] if place < len(arguments) else named.get(name)
            dtypes += (getattr(given, "dtype", None),)
        return (self._launchers.get(dtypes) or self._compile(dtypes))(*arguments, **named)

    def prepare(self, /, *weights: Any, **named: Any) -> "Prepared":
        """Packs a graph's `const` weights once. The result takes its other parameters."""
        names = [p.name for p in self.parameters if p.role == "const"]
        if not names:
            raise TypeError(f"{self.name} is not a graph with `const` weights")
        given = dict(zip(names, weights, strict=False)) | named
        return Prepared(self, self.launcher(given)._prepare(*weights, **named), given)

    def launcher(self, arguments: Mapping[str, Any]) -> Launcher:
        """The compiled kernel that these arguments would take."""
        dtypes = tuple(getattr(arguments.get(name), "dtype", None) for _, name in self._typed)
        return self._launchers.get(dtypes) or self._compile(dtypes)

    def _compile(self, dtypes: tuple[object, ...]) -> Launcher:
        defines = dict(self.defines)
        for (place, name), dtype in zip(self._typed, dtypes, strict=True):
            if dtype is not None:
                defines.setdefault(
                    str(self.parameters[place].open_type), _arrays.tile_type(dtype, name)
                )
        source = self.source
        options = [f"--entry={self.name}", f"--cpu={source.cpu}", *source.options]
        options += _compiler.define_options(defines)
        path = _compiler.library(source.files, source.digest, source.version, options)
        launcher = self._launchers[dtypes] = _compiler.launcher(
            path, self.name, len(self.parameters)
        )
        return launcher


class Prepared:
    """A graph with its weights packed. It never changes, so a copy shares them."""

    def __init__(self, graph: Kernel, launcher: Launcher, weights: Mapping[str, Any]) -> None:
        self.parameters = [p for p in graph.parameters if p.role != "const"]
        self.weight_shapes = {name: tuple(weight.shape) for name, weight in weights.items()}
        self._launcher = launcher

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self._launcher(*arguments, **named)

    def __deepcopy__(self, copies: object) -> "Prepared":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("packed weights cannot be pickled; save the graph and its weights")

    def launcher(self, arguments: Mapping[str, Any]) -> Launcher:
        return self._launcher


class Module:
    """A file's kernels, graphs and exports, as attributes and as items."""

    def __init__(self, path: Path, kernels: Sequence[Kernel]) -> None:
        self.__path, self.__kernels = path, {kernel.name: kernel for kernel in kernels}
        vars(self).update(self.__kernels)

    def __getattr__(self, name: str) -> Kernel:
        known = ", ".join(vars(self).get("_Module__kernels", ()))
        raise AttributeError(f"the file has no entry '{name}', only: {known}")

    def __getitem__(self, name: str) -> Kernel:
        return self.__kernels[name]

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self.__kernels.values())

    def __repr__(self) -> str:
        return f"<tilec.Module {self.__path}: {', '.join(self.__kernels)}>"


def load(
    path: str | os.PathLike[str],
    defines: Mapping[str, Define] | None = None,
    *,
    cpu: str = "native",
    tuned: Sequence[str | os.PathLike[str]] = (),
    debug: bool = False,
) -> Module:
    """Checks a `.tile` file. The rest are as `-D`, `--cpu`, `--tuned` and `-g`."""
    path = Path(path).absolute()
    options = [f"--cpu={cpu}", *_compiler.define_options(defines or {})]
    outline = _compiler.outline(
        path, [*options, *(f"--tuned={Path(file).absolute()}" for file in tuned)]
    )
    files = outline["files"][: len(outline["files"]) - len(tuned)]
    source = Source(files, _compiler.digest_of(files), outline["version"], cpu, ["-g"] * debug)
    return Module(path, [Kernel(source, entry) for entry in outline["entries"]])
