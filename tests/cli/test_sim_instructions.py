"""Every A2 instruction computes what NumPy does, and writes nothing else."""

import re

import numpy as np
import pytest
from a2.case import INSTRUCTIONS, program
from a2.groups import CONTROL, GROUPS, cases_of


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.__name__)
def test_values(group, tilec, tmp_path):
    cases = cases_of(group)
    (tmp_path / "k.s").write_text(program(cases))
    np.save(tmp_path / "before.npy", np.stack([case.before for case in cases]))
    tilec("run", "k.s", "images=before.npy", "--out", "images=after.npy")
    with np.errstate(all="ignore"):
        for case, after in zip(cases, np.load(tmp_path / "after.npy"), strict=True):
            case.check(after)


def test_control_and_output(tilec):
    assert tilec("run", CONTROL).stdout == '总和 "of" 3 [6, 10, 15] 0.5\n'
    assert "2 [6, 10] " in tilec("run", CONTROL, "--blocks", 2).stdout
    failure = tilec("run", CONTROL, "limit=9", status=1)
    assert "core 1 is at 10, over 100% of the limit" in failure.stderr


def test_every_instruction_has_a_case():
    text = CONTROL.read_text() + "".join(program(cases_of(group)) for group in GROUPS)
    used = set(re.findall(r"^ *(?:%\w+ = )?(\w+)", text, re.M))
    assert set(INSTRUCTIONS) - used == {"label", "vconv"}  # spelt `name:` and `vconv_...`
    assert len(INSTRUCTIONS) > 100
