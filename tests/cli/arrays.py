"""Passes NumPy arrays through `tilec run`."""

import numpy as np


def run_kernel(tilec, folder, source, flags, inputs, outputs, **options):
    """Runs a kernel on arrays, and returns the arrays named in `outputs`."""
    (folder / "k.tile").write_text(source)
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    given = [f"{name}={name}.npy" for name in inputs]
    wanted = [f"--out={name}={name}.out.npy" for name in outputs]
    tilec("run", "k.tile", *flags, *given, *wanted, **options)
    return {name: np.load(folder / f"{name}.out.npy") for name in outputs}
