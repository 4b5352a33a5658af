// The FUSED blocks of a matrix product, in products/. Each calls a function that the module has
// once.
#ifndef TILEC_HOST_LOOPS_PRODUCTS_H
#define TILEC_HOST_LOOPS_PRODUCTS_H

#include "compiler/host/loops/emitter.h"

void emit_product(Emitter *e, const Value *fused);       // kernel.c
void emit_panels(Emitter *e, const Value *fused);        // panels.c
void emit_coded_product(Emitter *e, const Value *fused); // coded_product.c

#endif
