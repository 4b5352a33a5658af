// Turns tile operations into loops for a CPU.
//
// Values that must or should live in memory are pinned there (pins.c). What is left between
// memories are statements (extract.c), each an expression over one domain. Neighbouring statements
// share loops over their outer axes, and a pinned value that one loop both makes and uses shrinks
// to what a single iteration needs: a row, a scalar or a register (statements/). Matrix
// products are cut into blocks (products/).
#ifndef TILEC_FUSION_FUSION_H
#define TILEC_FUSION_FUSION_H

#include "compiler/fusion/products/unit.h"
#include "compiler/ir/ir.h"

// In the result, every tile is inside a FUSED block. One of rank 1 holds maps, loads, stores,
// iotas, bounds, broadcast scalars, scans and reductions, then the scalar work that stores those
// reductions. One of rank 2 is a single load and store that transposes, or that fills a local in
// panels and may convert. One of rank 3 stores the MATMUL of two loads, perhaps added to what was
// there; all three have contiguous rows. Or its right factor is maps of a load of 4-bit codes,
// times a gather of their groups' scales; the left may then be a load of i8 times such a gather, if
// the maps give whole numbers. Work that is worth threading is in parallel loops, and
// the order of every sum follows from sizes alone.
Kernel *fuse_kernel(Context *context, const Kernel *kernel, const ProductUnit *unit);

#endif
