#include "tools/measure/amounts.h"

const char *amount_text(Context *context, double value) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    int prefix = 0;
    for (; prefix + 1 < COUNT_OF(prefixes) && value >= 999.5; prefix++)
        value /= 1000;
    return arena_printf(&context->arena, "%.3g %s", value, prefixes[prefix]);
}

const char *seconds_text(Context *context, double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = seconds * 1e9;
    int unit = 0;
    for (; unit + 1 < COUNT_OF(units) && value >= 999.5; unit++)
        value /= 1000;
    return arena_printf(&context->arena, "%.*f %s", (value < 99.95) + (value < 9.995), value,
                        units[unit]);
}
