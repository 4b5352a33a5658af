"""Runs the examples in the README and docs/.

Every ```tile block must pass `tilec check`. A block whose first line is a comment holding a file
name is saved under that name. The `$` lines of ```console blocks run in order, in one folder, and
must print exactly the lines that follow them. They must succeed, unless those lines show an error.
"""

import os
import re
import sys
from pathlib import Path

import pytest
from conftest import BUILD, CFLAGS, ROOT, run_program

from tools.manual import c_api

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_session(session, folder):
    path = os.pathsep.join(
        [str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    prelude = f'exec 2>&1; cc() {{ command cc {" ".join(CFLAGS)} "$@"; }}\n'
    for step in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, expected = re.split(r"(?<!\\)\n", step, maxsplit=1)
        environment = {"PATH": path, "LC_ALL": "C.UTF-8", "TILEC_CACHE": str(folder / "cache")}
        environment["PYTHONPATH"] = str(BUILD / "python")
        status = 1 if "error:" in expected else 0
        result = run_program(
            "sh", "-c", prelude + command, cwd=folder, env=environment, status=status
        )
        assert result.stdout == expected, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work(page, tilec, tmp_path):
    if CFLAGS and "import tilec" in page.read_text():
        pytest.skip("Python cannot load a sanitized runtime")
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "dsl-examples").symlink_to(ROOT / "dsl-examples")
    for kind, text in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S):
        named = re.match(r"(?://|#) ([\w-]+\.\w+)\n", text)
        name = named[1] if named else f"unnamed.{kind}"
        (tmp_path / name).write_text(text)
        if kind == "tile":
            tilec("check", name)
        elif kind == "console":
            run_session(text, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("topic", ["options", "functions", "instructions", "c-api"])
def test_a_generated_page_is_current(tilec, topic):
    """`make docs` renews them."""
    text = c_api.page() + "\n" if topic == "c-api" else tilec("help", topic).stdout
    assert (ROOT / f"docs/{topic}.md").read_text() == text and "(null)" not in text


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
