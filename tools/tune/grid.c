#include "tools/tune/grid.h"

#include "tools/harness/values.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool read_axis(Context *context, const Define *list, Axis *axis) {
    *axis = (Axis){.name = list->name};
    for (char *rest = arena_printf(&context->arena, "%s", list->value); rest;) {
        const char *value = strsep(&rest, ",");
        const char *fault = values_is_define(value) ? NULL : "is not a number, a bool or a type";
        for (int i = 0; i < axis->values.count && i < GRID_MAX_POINTS; i++)
            if (strcmp(axis->values.items[i], value) == 0)
                fault = "is given twice";
        if (fault) {
            diag_error(context, (Span){0}, "--try %s: '%s' %s", list->name, value, fault);
            return false;
        }
        LIST_PUSH(&context->arena, &axis->values, value);
    }
    return true;
}

static void describe_point(Arena *arena, const Grid *grid, int point) {
    Candidate *candidate = &grid->candidates[point];
    for (int i = 0; i < grid->axes.count; i++) {
        const Axis *axis = &grid->axes.items[i];
        Define define = {axis->name, axis->values.items[point % axis->values.count]};
        point /= axis->values.count;
        LIST_PUSH(arena, &candidate->defines, define);
        candidate->label = arena_printf(arena, "%s%s%s=%s", i ? candidate->label : "", i ? " " : "",
                                        define.name, define.value);
    }
}

bool grid_create(Context *context, const Defines *lists, Grid *grid) {
    *grid = (Grid){.point_count = 1};
    for (int i = 0; i < lists->count; i++) {
        Axis axis;
        if (!read_axis(context, &lists->items[i], &axis))
            return false;
        if ((int64_t)grid->point_count * axis.values.count > GRID_MAX_POINTS) {
            diag_error(context, (Span){0}, "--try gives more than %d combinations",
                       GRID_MAX_POINTS);
            return false;
        }
        grid->point_count *= axis.values.count;
        LIST_PUSH(&context->arena, &grid->axes, axis);
    }
    grid->candidates = ARENA_ARRAY(&context->arena, Candidate, grid->point_count + 1);
    for (int point = 0; point < grid->point_count; point++)
        describe_point(&context->arena, grid, point);
    grid_defaults(grid)->label = "the defaults";
    return true;
}

static bool beats(const Candidate *a, const Candidate *b) {
    return a->is_finalist == b->is_finalist ? a->cost < b->cost : a->is_finalist;
}

static int cheapest_of_first(const Grid *grid, int count) {
    int best = -1;
    for (int i = 0; i < count; i++)
        if (candidate_passed(&grid->candidates[i]) &&
            (best < 0 || beats(&grid->candidates[i], &grid->candidates[best])))
            best = i;
    return best;
}

Candidate *grid_best(const Grid *grid) {
    int best = cheapest_of_first(grid, grid->point_count + 1);
    return best < 0 ? NULL : &grid->candidates[best];
}

// In steps along the axes. A negative `centre` stands for the middle.
static int distance(const Grid *grid, int point, int centre) {
    bool from_middle = centre < 0;
    int steps = 0;
    for (int i = 0; i < grid->axes.count; i++) {
        int count = grid->axes.items[i].values.count;
        steps += abs(point % count - (from_middle ? (count - 1) / 2 : centre % count));
        point /= count;
        centre /= count;
    }
    return steps;
}

Candidate *grid_next(const Grid *grid) {
    int centre = cheapest_of_first(grid, grid->point_count);
    Candidate *next = NULL;
    int nearest = INT_MAX;
    for (int point = 0; point < grid->point_count; point++) {
        int steps = grid->candidates[point].tried ? INT_MAX : distance(grid, point, centre);
        if (steps < nearest) {
            nearest = steps;
            next = &grid->candidates[point];
        }
    }
    return next;
}
