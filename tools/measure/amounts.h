// Quantities as people read them: three digits and a prefix.
#ifndef TILEC_MEASURE_AMOUNTS_H
#define TILEC_MEASURE_AMOUNTS_H

#include "compiler/base/context.h"

// "12.3 M", for a unit to follow
const char *amount_text(Context *context, double value);
// "12.3 us"
const char *seconds_text(Context *context, double seconds);

#endif
