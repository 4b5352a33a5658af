// Lays a source out in the one style.
#ifndef TILEC_SYNTAX_FORMAT_H
#define TILEC_SYNTAX_FORMAT_H

#include "compiler/base/context.h"

// Only white space differs. Null after syntax errors, which have been reported.
const Source *syntax_format(Context *context, const Source *source);

#endif
