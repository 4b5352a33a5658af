"""Runs tilec and the C compiler."""

import ctypes
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .workload import BenchError, Workload

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*command: object, env: dict[str, str] | None = None, terse: bool = False) -> str:
    """Its standard output. A failure quotes the command or, if `terse`, only the program."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, capture_output=True, text=True, errors="replace", env=env)
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from None
    if result.returncode != 0:
        quoted = words[0] if terse else " ".join(words)
        raise BenchError(f"status {result.returncode} from {quoted}\n{result.stderr.rstrip()}")
    return result.stdout


@dataclass(frozen=True)
class Toolchain:
    build: Path
    cpu: str

    @property
    def directory(self) -> Path:
        """Where everything that the benchmark makes for this CPU is kept."""
        return self.build / "bench" / self.cpu

    def build_library(self, source: Path, entry: str, library: Path, *defines: str) -> None:
        options = ["--emit", "so", "--entry", entry, "--cpu", self.cpu]
        options += [word for define in defines for word in ("-D", define)]
        run(self.build / "bin/tilec", "build", source, "-o", library, *options)

    def build_kernel(self, workload: Workload, library: Path) -> None:
        self.build_library(ROOT / workload.source, workload.entry, library, *workload.defines)

    def load_c(self, source: Path, *options: str | Path) -> ctypes.CDLL:
        library = self.directory / f"{source.stem}.so"
        flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        includes = [f"-I{ROOT}", f"-I{self.build}/include"]
        run("cc", *flags, *includes, source, *options, "-o", library)
        return ctypes.CDLL(str(library))
