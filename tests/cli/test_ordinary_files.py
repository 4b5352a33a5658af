"""Files as editors and Windows save them, under the names that people give them."""

import re
import resource
import shutil

import numpy as np
import pytest
from conftest import BUILD, ROOT, not_in_brief, run_program
from safetensors.numpy import save_file

TEXTS = {
    "核 k.tile": 'import "库 lib.tile";\nkernel k<A = 1>(x: f32[N], out y: f32[N]) {\n'
    "    y = twice(x) + A;\n}\n",
    "库 lib.tile": "fn twice(x) {\n    return x * 2;\n}\n",
    "记录 r.json": '{\n"tuning_record": 1, "entry": "k", "target": "a2", "defines": {"A": 5}\n}\n',
    "卡 d.json": '{\n"base": "910B4", "name": "mine", "clock_mhz": 1234\n}\n',
    "例 c.json": '{\n"version": 1, "kernel": "核 k.tile",\n'
    '"inputs": {"x": "权 w.safetensors:层 0"},\n'
    '"expect": {"y": [3, 5]}\n}\n',
}
CHINESE = "// 逐元素相乘\n"
SAVED = {
    "bom_and_crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old_mac": lambda text: (CHINESE + text).replace("\n", "\r").encode(),
    "no_last_newline": lambda text: (text + CHINESE).rstrip().encode(),
    "gbk_comment": lambda text: CHINESE.encode("gbk") + text.encode(),
    "tabs": lambda text: text.replace("    ", "\t").replace("\n", " \t\n\n").encode(),
}


@pytest.fixture
def folder(tilec, tmp_path):
    folder = tmp_path / "我的 kernels (2)"
    folder.mkdir()
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    np.save(folder / "入 x.npy", np.float32([1, 2]))
    save_file({"层 0": np.float32([1, 2])}, folder / "权 w.safetensors", {"format": "pt"})
    tilec(folder / "核 k.tile", "-o", folder / "汇编 k.s", "--target=a2")
    return folder


@pytest.mark.parametrize("saved", SAVED)
def test_each_text_format(tilec, folder, saved):
    for name in [*TEXTS, "汇编 k.s"]:
        (folder / name).write_bytes(SAVED[saved]((folder / name).read_text()))
    x = f"x={folder}/入 x.npy"
    tuned = tilec("run", folder / "核 k.tile", x, "--target=a2", "--tuned", folder / "记录 r.json")
    assert tuned.stdout == "y: f32[2] = [7.0, 9.0]\n"
    tilec("run", folder / "汇编 k.s", x, f"--out=y={folder}/出 y.npy", env={"LC_ALL": "C"})
    assert np.load(folder / "出 y.npy").tolist() == [3, 5]
    assert '"clock_mhz": 1234' in tilec("profile", "--device", folder / "卡 d.json").stdout
    assert "3 passed" in tilec("test", folder / "例 c.json").stdout


def test_utf_16_is_named_as_the_cause(tilec, folder):
    (folder / "例 c.json").write_text(TEXTS["例 c.json"], "utf-16")
    assert "UTF-16; save it as UTF-8" in tilec("test", folder / "例 c.json", status=1).stderr


WRITERS = [
    *([f"-ok{suffix}", "核 k.tile"] for suffix in (".o", ".ll", ".ir", ".s", ".cce")),
    ["-ok.o", "核 k.tile", "--cpu=portable"],
    ["-ok.s", "核 k.tile", "--target=a2"],
    ["run", "核 k.tile", "x=入 x.npy", "--out=y=k.npy"],
    ["profile", "核 k.tile", "N=999", "--trace=k.json", "--html=k.html"],
    ["estimate", "核 k.tile", "N=999", "--json=k.json", "--svg=k.svg"],
]


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_an_output_is_the_same_each_time_and_never_half_written(tilec, folder, command):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    elsewhere = shutil.copytree(folder, folder.parent / "elsewhere")
    tilec(*command, cwd=folder)
    tilec(*command, cwd=elsewhere, env={"MALLOC_PERTURB_": "165", "TILE_NUM_THREADS": "1"})
    assert contents(folder) == contents(elsewhere)
    assert "cannot write" in tilec(*command, cwd=folder, preexec_fn=fill_the_disk, status=1).stderr
    assert contents(folder) == contents(elsewhere)


@not_in_brief
@pytest.mark.parametrize("example", ["network", "queue_softmax"])
def test_a_large_build_is_the_same_each_time(tilec, example):
    source = ROOT / f"dsl-examples/{example}/{example}.tile"
    for output in (["--emit=llvm"], ["--target=a2"]):
        texts = {tilec(source, "-o-", *output, env={"MALLOC_PERTURB_": n}).stdout for n in "19"}
        assert len(texts) == 1


HEADERS = "#include <tilert.h>\n" + "".join(
    f"#include <{name}.h>\n"
    for name in ("errno", "math", "stdio", "stdlib", "string", "signal", "sys/stat")
)
TILE_KEYWORDS = "break const continue else export fn for if import in kernel let parallel"
TILE_KEYWORDS += " requires return var while"
COMPILERS = [["cc", "-xc"], ["c++", "-xc++", "-std=c++20"]]


def names_in(text):
    """Each word and macro that these includes bring in C, and the keywords that they do not."""
    command = ["cc", "-xc", "-E", "-P", "-dD", "-D_GNU_SOURCE", f"-I{BUILD}/include", "-"]
    words = set(re.findall(r"\b[A-Za-z]\w*", run_program(*command, input=text).stdout))
    return sorted(words - {*TILE_KEYWORDS.split()} | {"class", "new", "this", "typeof", "xor"})


def compile_header(tmp_path, includes=""):
    for compiler in COMPILERS:
        flags = ["-fsyntax-only", "-Wall", "-Werror", f"-I{BUILD}/include", "-I.", "-"]
        run_program(*compiler, *flags, input=f'{includes}#include "k.h"\n', cwd=tmp_path)


@not_in_brief
def test_any_name_of_the_c_library_serves_for_a_parameter(tilec, tmp_path):
    names = [name for name in names_in(HEADERS) if name != "i32"]
    lists = [
        ", ".join(f"{n}: i32" for n in names[i :: len(names) // 100])
        for i in range(len(names) // 100)
    ]
    (tmp_path / "k.tile").write_text("".join(f"kernel k{i}({t}) {{}}" for i, t in enumerate(lists)))
    tilec("k.tile", "-o", "k.o")
    compile_header(tmp_path, HEADERS)


@not_in_brief
def test_a_kernel_with_such_a_name_is_refused_or_compiles(tilec, tmp_path):
    def build(names, status):
        (tmp_path / "k.tile").write_text("".join(f"kernel {name}() {{}}\n" for name in names))
        return tilec("k.tile", "-o", "k.o", status=status).stderr

    names = [name for name in names_in(HEADERS) if name.islower()] + names_in("#include <tilert.h>")
    names, allowed = sorted(set(names)), []
    for first in range(0, len(names), 99):
        refused = re.findall(r"cannot export '(\w+)'", build(names[first : first + 99], None))
        allowed += [name for name in names[first : first + 99] if name not in refused]
    assert "printf" not in allowed and "data" in allowed
    build(allowed, 0)
    compile_header(tmp_path)
