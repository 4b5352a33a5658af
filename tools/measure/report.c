// A roofline as text and as JSON.
#include "tools/json/json.h"
#include "tools/measure/amounts.h"
#include "tools/measure/roofline.h"

#include <inttypes.h>
#include <math.h>

// The quartiles may differ by this share of the median before the report warns.
static const double steady_spread = 0.2;

static double roof_seconds(const Roofline *roofline) {
    return fmax(roofline->compute_seconds, roofline->memory_seconds);
}

static const char *bound(const Roofline *roofline) {
    return roofline->compute_seconds > roofline->memory_seconds ? "arithmetic" : "memory";
}

static void write_roofs(Context *context, const Roofline *roofline, FILE *out) {
    const Work *work = &roofline->work;
    double median = roofline->times.median;
    double operations = work_operations(work);
    double bytes = work->bytes_read + work->bytes_written;
    fprintf(out, "  work        %sop, %sB read, %sB written\n", amount_text(context, operations),
            amount_text(context, work->bytes_read), amount_text(context, work->bytes_written));
    if (operations > 0)
        fprintf(out, "  arithmetic  %sop/s of a peak of %sop/s in %s, which would take %s\n",
                amount_text(context, operations / median),
                amount_text(context, operations / roofline->compute_seconds), roofline->units,
                seconds_text(context, roofline->compute_seconds));
    if (bytes > 0)
        fprintf(out, "  memory      %sB/s of %sB/s for a working set of %sB, which would take %s\n",
                amount_text(context, bytes / median),
                amount_text(context, bytes / roofline->memory_seconds),
                amount_text(context, work->bytes_touched),
                seconds_text(context, roofline->memory_seconds));
    fprintf(out, "  roofline    %.0f%% of the limit that %s sets\n",
            100 * roof_seconds(roofline) / median, bound(roofline));
}

void roofline_write_text(Context *context, const Roofline *roofline, FILE *out) {
    const Times *times = &roofline->times;
    fprintf(out, "%s on %d thread%s\n", roofline->name, roofline->threads,
            roofline->threads == 1 ? "" : "s");
    fprintf(out, "  time        %s, the median of %d samples; half lie in %s to %s\n",
            seconds_text(context, times->median), times->samples,
            seconds_text(context, times->lower_quartile),
            seconds_text(context, times->upper_quartile));
    if (roofline->uncounted)
        fprintf(out, "  work        not counted: %s\n", roofline->uncounted);
    else
        write_roofs(context, roofline, out);
    if (times->upper_quartile - times->lower_quartile > steady_spread * times->median)
        fputs("  The samples vary widely: is the machine busy?\n", out);
}

void roofline_write_json(const Roofline *roofline, FILE *out) {
    const Times *times = &roofline->times;
    const Work *work = &roofline->work;
    fputs("{\"name\": ", out);
    json_write_string(roofline->name, out);
    fputs(", \"cpu\": ", out);
    json_write_string(roofline->cpu, out);
    fprintf(out,
            ", \"threads\": %d, \"samples\": %d, \"launches\": %" PRId64 ",\n"
            "   \"seconds\": {\"median\": %.6g, \"fastest\": %.6g, \"lower_quartile\": %.6g, "
            "\"upper_quartile\": %.6g},\n",
            roofline->threads, times->samples, times->launches, times->median, times->fastest,
            times->lower_quartile, times->upper_quartile);
    if (roofline->uncounted) {
        fputs("   \"work\": null, \"roofline\": null}", out);
        return;
    }
    fprintf(out,
            "   \"work\": {\"operations\": %.17g, \"bytes_read\": %.17g, \"bytes_written\": %.17g, "
            "\"working_set\": %.17g},\n"
            "   \"roofline\": {\"arithmetic_seconds\": %.6g, \"memory_seconds\": %.6g, "
            "\"bound\": \"%s\", \"share\": %.4g}}",
            work_operations(work), work->bytes_read, work->bytes_written, work->bytes_touched,
            roofline->compute_seconds, roofline->memory_seconds, bound(roofline),
            roof_seconds(roofline) / times->median);
}
