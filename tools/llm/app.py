"""Runs the C app of dsl-examples/llm."""

import functools
import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..bench import toolchain

FORMATS = ["bf16", "bf16-fast", "int8", "mxfp4"]

# A child's peak memory starts from its parent's, so the parent has to be a small one.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""

# A command may hold a prompt of thousands of tokens.
run = functools.partial(toolchain.run, terse=True)


@dataclass(frozen=True)
class App:
    build: Path
    format: str
    folder: Path

    def command(self, prompt: Sequence[int], count: int, *options: object) -> list[str]:
        """Adds `count` tokens, with a cache that just holds them."""
        program = self.build / f"llm/llm-{self.format}"
        words = [program, "-n", count, "-c", len(prompt) + count, *options, self.folder, *prompt]
        return [str(word) for word in words]

    def generate(self, prompt: Sequence[int], count: int) -> tuple[list[int], np.ndarray]:
        """The new tokens, and the logits after each token but the last of them."""
        with tempfile.NamedTemporaryFile() as file:
            tokens = [
                int(line) for line in run(*self.command(prompt, count, "-l", file.name)).split()
            ]
            return tokens, np.fromfile(file.name, np.float32).reshape(len(prompt) + count - 1, -1)

    def measure(self, prompt: Sequence[int], steps: int) -> dict[str, float]:
        """The app's figures for a prompt and some steps of decoding, after a round to warm up."""
        return json.loads(run(*self.command(prompt, steps + 1, "-t", 2)).splitlines()[-1])

    def peak_memory(self, prompt: Sequence[int], steps: int) -> int:
        return int(run(sys.executable, "-S", "-c", PEAK_MEMORY, *self.command(prompt, steps + 1)))
