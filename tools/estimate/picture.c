// An estimate as a roofline in SVG: each launch's rate against its operations for each byte.
#include "tools/estimate/estimate.h"
#include "tools/measure/amounts.h"
#include "tools/xml/xml.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 860,
    LEFT = 100,
    RIGHT = 830,
    TOP = 60,
    BOTTOM = 440,
    KEY_TOP = 510,
    KEY_LINE = 20,
    RADIUS = 9,
    LETTERS = 26,
    TITLE_BYTES = 100, // that fit at full size
};

// The powers of ten at its ends.
typedef struct {
    int low;
    int high;
} Axis;

typedef struct {
    Axis x;
    Axis y;
    FILE *out;
} Plot;

static void include(Axis *axis, double value) {
    axis->low = (int)fmin(axis->low, floor(log10(value / 1.3)));
    axis->high = (int)fmax(axis->high, ceil(log10(value * 1.3)));
}

static double across(const Plot *plot, double intensity) {
    return LEFT + (RIGHT - LEFT) * (log10(intensity) - plot->x.low) / (plot->x.high - plot->x.low);
}

static double down(const Plot *plot, double rate) {
    return BOTTOM - (BOTTOM - TOP) * (log10(rate) - plot->y.low) / (plot->y.high - plot->y.low);
}

static void write_label(double x, double y, const char *style, const char *text, FILE *out) {
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, style);
    xml_write_text(out, text);
    fputs("</text>\n", out);
}

static void draw_axes(Context *context, const Plot *plot) {
    FILE *out = plot->out;
    for (int power = plot->x.low; power <= plot->x.high; power++) {
        double x = across(plot, pow(10, power));
        fprintf(out, "<path d=\"M%.1f %dV%d\" stroke=\"#ddd\"/>\n", x, TOP, BOTTOM);
        write_label(x, BOTTOM + 18, "text-anchor=\"middle\"",
                    arena_printf(&context->arena, "%g", pow(10, power)), out);
    }
    for (int power = plot->y.low; power <= plot->y.high; power++) {
        double y = down(plot, pow(10, power));
        fprintf(out, "<path d=\"M%d %.1fH%d\" stroke=\"#ddd\"/>\n", LEFT, y, RIGHT);
        write_label(LEFT - 8, y + 4, "text-anchor=\"end\"",
                    arena_printf(&context->arena, "%sop/s", amount_text(context, pow(10, power))),
                    out);
    }
    write_label((LEFT + RIGHT) / 2.0, BOTTOM + 40, "text-anchor=\"middle\"",
                "operations for each byte moved", out);
}

static void draw_roof(Context *context, const Plot *plot, const char *unit, double rate,
                      double bandwidth) {
    double start = fmax(pow(10, plot->x.low), pow(10, plot->y.low) / bandwidth);
    fprintf(
        plot->out,
        "<path d=\"M%.1f %.1fL%.1f %.1fH%d\" fill=\"none\" stroke=\"#444\" stroke-width=\"2\"/>\n",
        across(plot, start), down(plot, start * bandwidth), across(plot, rate / bandwidth),
        down(plot, rate), RIGHT);
    write_label(RIGHT - 4, down(plot, rate) - RADIUS - 3, "text-anchor=\"end\"",
                arena_printf(&context->arena, "%s, %sop/s", unit, amount_text(context, rate)),
                plot->out);
}

static void draw_mark(Context *context, double x, double y, int number, const Cost *cost,
                      FILE *out) {
    fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"%s\" stroke=\"white\"/>\n", x, y,
            RADIUS, cost->matrix_operations > 0 ? "#1f5fa8" : "#b45309");
    write_label(x, y + 4, "text-anchor=\"middle\" font-size=\"11\" fill=\"white\"",
                arena_printf(&context->arena, "%c%.0d", 'A' + number % LETTERS, number / LETTERS),
                out);
}

// 0 for a launch that has no place in the picture.
static double plotted_operations(const Cost *cost) {
    return cost->bytes > 0 ? cost->matrix_operations + cost->vector_operations : 0;
}

typedef struct {
    double x;
    double y;
    const Cost *cost; // of its first launch
} Mark;

// Launches that would hide each other share a mark.
static void draw_launches(const Estimate *estimate, const Plot *plot) {
    Context *context = estimate->context;
    LIST(Mark) marks = {0};
    for (int i = estimate->prepare_count; i < estimate->operations.count; i++) {
        const Operation *launch = &estimate->operations.items[i];
        const Cost *cost = &launch->cost;
        double operations = plotted_operations(cost);
        double key_y = KEY_TOP + (i - estimate->prepare_count) * KEY_LINE;
        if (operations > 0) {
            Mark mark = {across(plot, operations / cost->bytes),
                         down(plot, operations / cost->seconds), cost};
            int at = 0;
            while (at < marks.count &&
                   hypot(mark.x - marks.items[at].x, mark.y - marks.items[at].y) > 1.5 * RADIUS)
                at++;
            if (at == marks.count) {
                LIST_PUSH(&context->arena, &marks, mark);
                draw_mark(context, mark.x, mark.y, at, cost, plot->out);
            }
            draw_mark(context, LEFT, key_y, at, marks.items[at].cost, plot->out);
        }
        write_label(LEFT + 2 * RADIUS, key_y + 4, "",
                    arena_printf(&context->arena, "%s, line %s (%s): %s%s, bound by %s",
                                 launch->name, launch->line, launch->summary,
                                 cost->is_partial ? "at least " : "",
                                 seconds_text(context, cost->seconds), cost_bound(cost)),
                    plot->out);
    }
}

void estimate_write_svg(const void *content, FILE *out) {
    const Estimate *estimate = content;
    Context *context = estimate->context;
    const Device *device = estimate->device;
    double bandwidth = device_bandwidth(device);
    double vector = device_rate(device, device_peaks(device).vector_32);
    double top = estimate->top_rate > 0 ? estimate->top_rate : vector;
    Plot plot = {{INT16_MAX, INT16_MIN}, {INT16_MAX, INT16_MIN}, out};
    include(&plot.x, vector / bandwidth / 3);
    include(&plot.x, top / bandwidth * 3);
    include(&plot.y, vector / 3);
    include(&plot.y, top * 2);
    for (int i = estimate->prepare_count; i < estimate->operations.count; i++) {
        const Cost *cost = &estimate->operations.items[i].cost;
        if (plotted_operations(cost) > 0) {
            include(&plot.x, plotted_operations(cost) / cost->bytes);
            include(&plot.y, plotted_operations(cost) / cost->seconds);
        }
    }
    int height = KEY_TOP + (estimate->operations.count - estimate->prepare_count) * KEY_LINE + 10;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "font-family=\"sans-serif\" font-size=\"13\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, height);
    double size = 14 * fmin(1, TITLE_BYTES / (double)strlen(estimate->title));
    write_label(20, 24, arena_printf(&context->arena, "font-size=\"%.1f\"", size), estimate->title,
                out);
    write_label(20, 44, "fill=\"#555\"",
                arena_printf(&context->arena, "%s%s on %s, modelled; memory at %sB/s",
                             estimate->total.is_partial ? "At least " : "",
                             seconds_text(context, estimate->total.seconds), device->name,
                             amount_text(context, bandwidth)),
                out);
    draw_axes(context, &plot);
    draw_roof(context, &plot, "32-bit vector", vector, bandwidth);
    if (estimate->top_rate > 0)
        draw_roof(context, &plot, "matrix", top, bandwidth);
    draw_launches(estimate, &plot);
    fputs("</svg>\n", out);
}
