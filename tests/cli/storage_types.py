"""The storage types as ml_dtypes defines them."""

import ml_dtypes
import numpy as np

STORAGE = {
    "i4": ml_dtypes.int4,
    "f4e2m1": ml_dtypes.float4_e2m1fn,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "f8e8m0": ml_dtypes.float8_e8m0fnu,
}
FLOATS = [name for name in STORAGE if name != "i4"]


def every_code(name):
    return np.arange(16 if name in ("i4", "f4e2m1") else 256, dtype=np.uint8).view(STORAGE[name])


def random_finite(rng, name, shape):
    codes = every_code(name)
    return rng.choice(codes[np.isfinite(codes.astype(np.float32))], shape)


def saturated(x, name):
    """ml_dtypes rounds as Tile does, but overflows to NaN or infinity."""
    limits = ml_dtypes.finfo(STORAGE[name])
    with np.errstate(invalid="ignore"):
        return np.clip(x, np.float32(limits.min), np.float32(limits.max)).astype(STORAGE[name])
