"""Includes point one way."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

from conftest import ROOT


def test_no_folders_include_each_other():
    needs = defaultdict(set)
    for top in "runtime", "compiler", "tools":
        for path in (ROOT / top).rglob("*.[chly]"):
            folder = str(path.parent.relative_to(ROOT))
            needs[folder] |= set(re.findall(r'#include "(.+)/', path.read_text())) - {folder}
    assert "compiler/base" in needs["compiler/ir"]
    TopologicalSorter(needs).prepare()  # raises, and names the cycle
