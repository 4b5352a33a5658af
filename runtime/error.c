#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__thread char tile_error_text[TILERT_ERROR_BYTES];

const char *tile_last_error(void) {
    return tile_error_text;
}

tile_status tilert_fail(tile_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(tile_error_text, sizeof tile_error_text, format, args);
    va_end(args);
    return status;
}

void tilert_explain(const char *format, ...) {
    size_t length = strlen(tile_error_text);
    va_list args;
    va_start(args, format);
    vsnprintf(tile_error_text + length, sizeof tile_error_text - length, format, args);
    va_end(args);
}

tile_status tilert_refuse_null(const char *call, const char *what) {
    return tilert_fail(TILE_ERROR_ARGUMENT, "%s: %s is a null pointer", call, what);
}

tile_status tilert_out_of_memory(const char *call) {
    return tilert_fail(TILE_ERROR_RESOURCE, "%s: out of memory", call);
}
