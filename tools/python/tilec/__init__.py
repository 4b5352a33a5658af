"""Calls Tile kernels on NumPy arrays and PyTorch tensors."""

from ._errors import CompileError, Error, LaunchError
from ._kernels import Kernel, Module, Prepared, load

__all__ = ["CompileError", "Error", "Kernel", "LaunchError", "Module", "Prepared", "load"]
