"""Runs LLVM IR that was made for another x86-64 CPU."""

import ctypes
import re

from conftest import BUILD, run_program


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.c_void_p),
        ("rest", ctypes.c_int64 * 2),
    )


def load_for_any_cpu(tmp_path, text):
    text = re.sub(r'"target-features"="[^"]*"', "", text)
    text = re.sub(r"i64 \d+(, ptr null, ptr @\w+\.run)", r"i64 0\1", text)  # the features it needs
    (tmp_path / "k.ll").write_text(text)
    run_program("llc-19", "-O0", "-filetype=obj", "-relocation-model=pic", "k.ll", cwd=tmp_path)
    runtime = BUILD / "lib/libtilert.a"
    run_program("cc", "-shared", "k.o", runtime, "-o", "k.so", cwd=tmp_path)
    return ctypes.CDLL(str(tmp_path / "k.so"))
