// The calling thread's last error.
//
// libtilert.a shares a program's name space, so all that it does not export begins with tilert_.
#ifndef TILERT_ERROR_H
#define TILERT_ERROR_H

#include "runtime/tilert.h"

enum {
    TILERT_ERROR_BYTES = 2048
};

// Exported so that the copies of the runtime that are linked together share one message.
TILE_API extern __thread char tile_error_text[TILERT_ERROR_BYTES];

// Starts a new message and returns `status`.
tile_status tilert_fail(tile_status status, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));
// Adds to it.
void tilert_explain(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));
// Two common failures of a public function, `call`.
tile_status tilert_refuse_null(const char *call, const char *what);
tile_status tilert_out_of_memory(const char *call);

#endif
