// `tilec lsp`: a server of the Language Server Protocol, on the compiler's own front end.
#ifndef TILEC_LSP_SERVER_H
#define TILEC_LSP_SERVER_H

#include "compiler/base/context.h"

#include <stdio.h>

// Serves until it is told to exit, or its input ends. Returns whether it was shut down first.
bool lsp_serve(Context *context, FILE *in, FILE *out);

#endif
