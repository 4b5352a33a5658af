"""Each way in which two instructions need synchronisation between them."""

import numpy as np

HEAD = ".version 1\n.target a2\n.kernel k\n.in x: i32[8]\n.out y: i32[8]\n.cores 1\n"
X = np.arange(1, 9, dtype=np.int32)
SETUP = "set_vector_mask 0, 0xff\ncopy_gm_to_ubuf 0, x, 0, 1, 1, 0, 0\npipe_barrier all\n"
LOAD = "copy_gm_to_ubuf {}, x, 0, 1, 1, 0, 0"
STORE = "copy_ubuf_to_gm y, {}, 0, 1, 1, 0, 0"
ADD = "vadds.i32 {}, {}, {}, 1, 1, 1, 8, 8"
FILL = "vector_dup.i32 {}, 7, 1, 1, 1, 8, 0"
ALL = "pipe_barrier all"
FIRST_IS_9 = [9, *X[1:]]


def flag(start, end):
    return f"set_flag {start}, {end}, 3\nwait_flag {start}, {end}, 3"


# With x at UB byte 0: what comes first, the synchronisation, what follows, and y.
HAZARDS = {
    "load, compute": ([LOAD.format(32)], flag("mte2", "v"), [ADD.format(64, 32, 1)], X + 1),
    "compute, reload": (
        [FILL.format(32), ALL, ADD.format(64, 32, 1)],
        flag("v", "mte2"),
        [LOAD.format(32)],
        [8] * 8,
    ),
    "compute, store": ([ADD.format(32, 0, 1)], flag("v", "mte3"), [STORE.format(32)], X + 1),
    "store, overwrite": ([STORE.format(0)], flag("mte3", "v"), [FILL.format(0)], X),
    "load, store": ([LOAD.format(32)], flag("mte2", "mte3"), [STORE.format(32)], X),
    "store, reload": (
        [FILL.format(32), ALL, STORE.format(32)],
        flag("mte3", "mte2"),
        [LOAD.format(32)],
        [7] * 8,
    ),
    "compute, scalar load": (
        [ADD.format(32, 0, 1)],
        flag("v", "s"),
        ["%v = load_ub.i32 32", ADD.format(64, 0, "%v")],
        X + 2,
    ),
    "scalar store, compute": (
        ["store_ub.i32 0, 9"],
        flag("s", "v"),
        [ADD.format(64, 0, 0)],
        FIRST_IS_9,
    ),
    "scalar store, store": (
        ["store_ub.i32 0, 9"],
        flag("s", "mte3"),
        [STORE.format(0)],
        FIRST_IS_9,
    ),
    "compute, scalar store": ([ADD.format(64, 0, 0)], flag("v", "s"), ["store_ub.i32 0, 9"], X),
    "read after write": ([ADD.format(32, 0, 1)], "pipe_barrier v", [ADD.format(64, 32, 1)], X + 2),
    "write after read": ([ADD.format(64, 0, 1)], "pipe_barrier v", [FILL.format(0)], X + 1),
    "write after write": ([FILL.format(64)], "pipe_barrier v", [ADD.format(64, 0, 1)], X + 1),
    "two stores": (
        [FILL.format(32), ALL, STORE.format(32)],
        "pipe_barrier mte3",
        [STORE.format(0)],
        X,
    ),
    "all": ([LOAD.format(32)], ALL, [STORE.format(32)], X),
}
