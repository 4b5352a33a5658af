"""The cases of the vector core's instructions, together."""

from functools import cache
from pathlib import Path

import numpy as np

from . import conversions, lane_wise, moves, reductions, scalars

GROUPS = [
    group
    for module in (lane_wise, conversions, reductions, moves, scalars)
    for group in module.GROUPS
]
CONTROL = Path(__file__).parent / "control.s"


@cache
def cases_of(group):
    with np.errstate(all="ignore"):
        return list(group())
