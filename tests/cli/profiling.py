"""Runs `tilec profile` on a few lines of assembly, and reads its report."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from html.parser import HTMLParser

HEADER = """.version 1
.target a2
.kernel k
.inout x: u8[262144]
"""


@dataclass
class Report:
    text: str
    cycles: int
    busy: dict
    bottleneck: str


def read_report(text):
    return Report(
        text,
        int(re.search(r"(\d+) modelled cycles", text)[1]),
        {pipe: int(n) for pipe, n in re.findall(r"^([\w.]+) +(\d+) +[\d.]+%", text, re.M)},
        re.search(r"^bottleneck: ([\w.]+)", text, re.M)[1],
    )


def profile_arguments(folder, lines, blocks=1, device=None):
    (folder / "k.s").write_text(HEADER + "\n".join(lines) + "\n.end\n")
    (folder / "device.json").write_text(json.dumps({"base": "910B1", **(device or {})}))
    return ["profile", "k.s", "--blocks", blocks, "--device", "device.json"]


def load(size):
    return f"copy_gm_to_ubuf 0, x, 0, 1, {size // 32}, 0, 0"


def store(size):
    return f"copy_ubuf_to_gm x, 0, 0, 1, {size // 32}, 0, 0"


def flag(source, destination):
    return [f"{verb}_flag {source}, {destination}, 0" for verb in ("set", "wait")]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.tags and self.tags[-1][1].get("id") == "launch" and data.strip():
            self.launch = json.loads(data)


def tracks_of(events):
    """The slices of each (core's name, pipe)."""
    names = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["pid"]], names[event["tid"]]].append(event)
    return tracks
