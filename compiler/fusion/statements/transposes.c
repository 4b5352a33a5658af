// A source that is contiguous across the statement's rows is turned in registers, a block at a
// time, rather than gathered element by element.
#include "compiler/fusion/statements/schedule.h"

enum {
    BLOCK_ROWS = 64,
    BLOCK_COLUMNS = 64
};

static bool is_packed(const Ref *ref) {
    return ref->place->memory && ir_is_packed(ref->place->memory);
}

static bool runs_down_columns(Builder *b, const Ref *ref) {
    if (!ref->place || ref_gathers(ref) || is_packed(ref))
        return false;
    Value *down = ref_stride(b, ref, 0);
    Value *across = ref_stride(b, ref, 1);
    return down && ir_is(down, 1) && across && !ir_is(across, 1);
}

bool statement_transposes(Builder *b, const Statement *statement) {
    if (statement->domain.rank != 2 || statement->reduced || statement->scanned)
        return false;
    for (int i = 1; i < statement->ref_count; i++)
        if (runs_down_columns(b, &statement->refs[i]))
            return true;
    return false;
}

static bool is_plain_copy(Builder *b, const Statement *statement) {
    Value *across = ref_stride(b, &statement->refs[0], 1);
    return statement->node_count == 2 && !statement->accumulates && across && ir_is(across, 1) &&
           !is_packed(&statement->refs[0]);
}

static void stage_columns(Builder *b, Statement *block, Ref *source) {
    Shape room = {2, {ir_int(b, BLOCK_ROWS), ir_int(b, BLOCK_COLUMNS)}};
    Ref staged = ref_whole(b, place_new(b, "turned", source->place->type, &room));
    place_declare(b, staged.place);
    Statement copy = statement_copy(b, &block->domain, staged, *source);
    output_fused(b, (StatementList){&copy, 1, 1});
    *source = staged;
}

void schedule_transposing(Builder *b, const Statement *statement, Threads threads) {
    Statement block = *statement;
    // One block follows another along the source, which is then read in order.
    for (int axis = 1; axis >= 0; axis--) {
        Strip strip =
            begin_strips(b, ir_int(b, 0), statement->domain.dims[axis],
                         ir_int(b, axis ? BLOCK_COLUMNS : BLOCK_ROWS), threads != THREADS_NONE);
        block = statement_strip(b, &block, axis, strip.begin, strip.size);
    }
    if (is_plain_copy(b, &block)) {
        output_fused(b, (StatementList){&block, 1, 1});
    } else {
        for (int i = 1; i < block.ref_count; i++)
            if (runs_down_columns(b, &block.refs[i]))
                stage_columns(b, &block, &block.refs[i]);
        schedule_one(b, block, THREADS_NONE);
    }
    ir_end(b);
    ir_end(b);
}
