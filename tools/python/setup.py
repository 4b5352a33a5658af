"""The extension shares the runtime's headers, so it is built within a checkout."""

import re
from pathlib import Path

from setuptools import Extension, setup

ROOT = Path(__file__).resolve().parents[2]
(VERSION,) = re.findall(r'TILEC_VERSION "(.*)"', (ROOT / "tools/manual/usage.h").read_text())
SOURCES = [*sorted(ROOT.glob("tools/python/native/*.c")), ROOT / "runtime/shapes.c"]

native = Extension(
    "tilec._native",
    list(map(str, SOURCES)),
    include_dirs=[str(ROOT)],
    depends=list(map(str, [*ROOT.glob("tools/python/native/*.h"), ROOT / "runtime/abi.h"])),
    extra_compile_args=["-fvisibility=hidden", "-g0"],
)
setup(version=VERSION, ext_modules=[native])
