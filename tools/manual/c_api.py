"""Prints the reference of the C API from the runtime's public headers."""

import re
from collections.abc import Iterator
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[2] / "runtime"
HEADERS = {
    "tilert.h": "[Embedding](embedding.md) and [streams](streams.md) show it in use.",
    "tilert_collectives.h": "[Collectives](collectives.md) shows it in use.",
    "tilert_mpi.h": "It is linked with `-ltilert_mpi`.",
    "tilert_shards.h": "[Collectives](collectives.md) shows it in use.",
}
PREAMBLE = re.compile(r'(?m)^(#.*|extern "C" \{|\})\n')


def words_of(comment: str) -> str:
    return re.sub(r"(?m)^(/\*| \*) | \*/$", "", comment)


def section(name: str, pointer: str) -> Iterator[str]:
    """A comment that stands alone is prose, and the rest is shown as it is declared."""
    title, *paragraphs = re.split(r"\n\n+", PREAMBLE.sub("", (RUNTIME / name).read_text()).strip())
    yield f"## {name}\n\n{words_of(title)}\n{pointer}"
    code: list[str] = []
    for paragraph in [*paragraphs, ""]:
        if "*/" not in paragraph.removesuffix("*/") and ";" not in re.sub(
            r"(?s)/\*.*\*/", "", paragraph
        ):
            yield from ["```c\n" + "\n\n".join(code) + "\n```"] * bool(code)
            yield from [words_of(paragraph)] * bool(paragraph)
            code = []
        else:
            code.append(re.sub(r"(?m)^ {9}(?= {11})", "", paragraph.replace("TILE_API ", "")))


def page() -> str:
    parts = [part for name, pointer in HEADERS.items() for part in section(name, pointer)]
    return "\n\n".join(["# The C API\n\n`make docs` makes this page from the headers.", *parts])


if __name__ == "__main__":
    print(page())
