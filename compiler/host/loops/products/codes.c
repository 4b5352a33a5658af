#include "compiler/host/loops/products/codes.h"

#include "compiler/host/lanes/convert.h"
#include "compiler/host/lanes/x86.h"

static int lane_count(const Emitter *e) {
    return e->lanes->cpu.products.lanes;
}

void codes_each_vector(Emitter *e, LLVMValueRef count, WordsVisit visit, const void *state) {
    int lanes = lane_count(e);
    LLVMValueRef position = emit_variable(e, emit_int(e, 0));
    Loop loop = emit_begin_loop(e, position, emit_add(e, count, emit_int(e, -lanes)));
    visit(state, &(Step){.lanes = lanes, .at = loop.index});
    emit_end_loop(e, &loop, emit_int(e, lanes));
    LLVMValueRef at = emit_read(e, position);
    Step last = step_partial(e, lanes, at, vec_sub(e->lanes, count, at), true);
    visit(state, &last);
}

static Vec read_words(Emitter *e, LLVMValueRef line, const Step *step, int skipped_bytes) {
    LLVMTypeRef type = memory_type(e, TYPE_I32, step->lanes);
    LLVMValueRef first = pointer_step(e, line, step->at, emit_int(e, WORD_BYTES));
    return step->mask ? tail_read(e, type, WORD_BYTES, first, step)
                      : memory_read(e, type, emit_offset(e, first, emit_int(e, skipped_bytes)));
}

static Vec viewed_as(Emitter *e, Vec vector, Type type) {
    int count = lane_count(e) * WORD_BYTES / type_bytes(type);
    return LLVMBuildBitCast(e->builder, vector, memory_type(e, type, count), "");
}

Vec codes_read_bytes(Emitter *e, LLVMValueRef line, const Step *step) {
    return viewed_as(e, read_words(e, line, step, 0), TYPE_I8);
}

void codes_decode_bytes(Emitter *e, Vec table, Vec bytes, Vec values[2]) {
    Lanes *l = e->lanes;
    values[0] = x86_permute_bytes(l, table, vec_mask(l, bytes, CODE_COUNT - 1));
    values[1] = x86_permute_bytes(l, table, vec_shift_right(l, bytes, CODE_BITS));
}

// Unsigned bytes have an instruction for their sum.
LLVMValueRef codes_first_sum(Emitter *e, Vec left) {
    Lanes *l = e->lanes;
    Vec raised = vec_resize_int(l, vec_xor(l, left, vec_int(left, INT8_MIN)), 32, false);
    Vec sum = vec_call(l, "llvm.vector.reduce.add", raised);
    sum = vec_add(l, sum, vec_int(sum, (int64_t)INT8_MIN * vec_count(left)));
    return vec_mul(l, sum, vec_int(sum, -LARGEST_WHOLE_CODE));
}

LLVMValueRef codes_left_scale(Emitter *e, const LLVMValueRef *params, const Coding *coding,
                              LLVMValueRef row, LLVMValueRef place) {
    LLVMValueRef line =
        pointer_step(e, params[CODED_LEFT_SCALES], row, params[CODED_LEFT_SCALES_STRIDE]);
    LLVMValueRef group = LLVMBuildUDiv(e->builder, place, emit_int(e, coding->left_group), "");
    return lanes_first(e->lanes,
                       memory_read(e, memory_type(e, TYPE_F32, 1),
                                   pointer_step(e, line, group, emit_int(e, WORD_BYTES))));
}

Vec codes_splat_word(Emitter *e, LLVMValueRef pointer) {
    Vec word = memory_read(e, memory_type(e, TYPE_I32, 1), pointer);
    return lanes_splat(e->lanes, lanes_first(e->lanes, word), lane_count(e));
}

// The low or the high halves of each segment of two vectors, `size` bytes of each in turn.
static Vec interleave_two(Emitter *e, Vec x, Vec y, int size, int high) {
    int count = vec_count(x);
    int picks[MOST_LANES];
    for (int i = 0; i < count; i++) {
        int piece = i % SEGMENT_BYTES / size;
        picks[i] = piece % 2 * count + i / SEGMENT_BYTES * SEGMENT_BYTES +
                   high * SEGMENT_BYTES / 2 + piece / 2 * size + i % size;
    }
    return emit_shuffle(e, x, y, picks, count);
}

void codes_interleave(Emitter *e, const Vec vectors[4], int size, Vec mixed[4]) {
    for (int half = 0; half < 2; half++) {
        Vec first = interleave_two(e, vectors[0], vectors[1], size, half);
        Vec second = interleave_two(e, vectors[2], vectors[3], size, half);
        for (int high = 0; high < 2; high++)
            mixed[2 * half + high] = interleave_two(e, first, second, 2 * size, high);
    }
}

// A masked store is slow on some CPUs, even if it is full.
void codes_add_to_out(Emitter *e, const LLVMValueRef *params, LLVMValueRef row, LLVMValueRef column,
                      Vec totals) {
    LLVMTypeRef type = LLVMTypeOf(totals);
    LLVMValueRef line = pointer_step(e, params[CODED_OUT], row, params[CODED_OUT_STRIDE]);
    line = pointer_step(e, line, column, emit_int(e, WORD_BYTES));
    LLVMValueRef left = vec_sub(e->lanes, params[CODED_COLUMNS], column);
    LLVMBasicBlockRef full = emit_when(e, emit_less(e, left, emit_int(e, vec_count(totals))));
    LLVMBasicBlockRef done = emit_new_block(e);
    Step used = step_partial(e, vec_count(totals), NULL, left, true);
    tail_write(e, vec_add(e->lanes, tail_read(e, type, WORD_BYTES, line, &used), totals),
               WORD_BYTES, line, &used);
    emit_jump(e, done, full);
    memory_write(e, vec_add(e->lanes, memory_read(e, type, line), totals), line);
    emit_jump(e, done, done);
}

// Only the low four bits of each lane count.
static Vec look_up(Emitter *e, Vec table, Vec codes) {
    Lanes *l = e->lanes;
    if (vec_count(codes) == CODE_COUNT)
        return x86_permute(l, table, codes);
    int half = CODE_COUNT / 2;
    Vec is_high = vec_test_int(l, vec_shift_left(l, codes, 32 - CODE_BITS), LLVMIntSLT, 0);
    return vec_select(l, is_high, x86_permute(l, vec_slice(l, table, half, half), codes),
                      x86_permute(l, vec_slice(l, table, 0, half), codes));
}

// Byte `index` of each of the f32s.
static Vec table_bytes(Emitter *e, Vec table, int index) {
    return vec_resize_int(e->lanes, vec_shift_right(e->lanes, table, 8 * index), 8, false);
}

// Values that a bf16 holds are two bytes, each of which one shuffle finds for four places.
static Vec look_up_halves(Emitter *e, Vec table, Vec bytes, int place) {
    Lanes *l = e->lanes;
    // Each half of a segment takes two bytes of every word, so that a word keeps its lane.
    int picks[MOST_LANES];
    for (int i = 0; i < vec_count(bytes); i++)
        picks[i] = i / SEGMENT_BYTES * SEGMENT_BYTES + i / 2 % SEGMENT_WORDS * WORD_BYTES +
                   i % SEGMENT_BYTES / (SEGMENT_BYTES / 2) * 2 + i % 2;
    bytes = emit_shuffle(e, bytes, NULL, picks, vec_count(bytes));
    Vec low[2];
    Vec high[2];
    codes_decode_bytes(e, table_bytes(e, table, 2), bytes, low);
    codes_decode_bytes(e, table_bytes(e, table, 3), bytes, high);
    int byte = place / 2;
    Vec pairs =
        viewed_as(e, interleave_two(e, low[place % 2], high[place % 2], 1, byte / 2), TYPE_I32);
    return vec_as_float(l,
                        byte % 2 ? vec_mask(l, pairs, -(1 << 16)) : vec_shift_left(l, pairs, 16));
}

// A load from a later byte spares a shift, where another word is sure to follow.
Vec codes_decode(Emitter *e, const Coding *coding, Vec table, LLVMValueRef line, const Step *step,
                 int place) {
    if (coding->plain == TYPE_F4E2M1)
        return look_up_halves(e, table, codes_read_bytes(e, line, step), place);
    int skipped = step->mask ? 0 : place / 2;
    Vec words = read_words(e, line, step, skipped);
    int height = (place - 2 * skipped) * CODE_BITS;
    if (coding->plain == TYPE_I4) {
        Vec top = vec_shift_left(e->lanes, words, 32 - CODE_BITS - height);
        Vec numbers = LLVMBuildAShr(e->builder, top, vec_int(top, 32 - CODE_BITS), "");
        return vec_to_float(e->lanes, numbers, 32, true);
    }
    Vec codes = vec_shift_right(e->lanes, words, height);
    return coding->left == TYPE_BF16 ? x86_permute_halves(e->lanes, table, codes)
                                     : look_up(e, table, codes);
}

static LLVMValueRef floats_at(Emitter *e, int bytes, LLVMValueRef line, const Step *step,
                              int part) {
    line = pointer_step(e, line, step->at, emit_int(e, (int64_t)CODES_PER_WORD * bytes));
    return emit_offset(e, line, emit_int(e, (int64_t)part * step->lanes * bytes));
}

static Step floats_in_use(Emitter *e, const Step *step, int part) {
    LLVMValueRef count = emit_add(e, emit_mul(e, step->count, emit_int(e, CODES_PER_WORD)),
                                  emit_int(e, (int64_t)-part * step->lanes));
    return step_partial(e, step->lanes, NULL, count, true);
}

Vec codes_read_floats(Emitter *e, Type type, LLVMValueRef line, const Step *step, int part) {
    LLVMTypeRef stored = memory_type(e, type, step->lanes);
    LLVMValueRef first = floats_at(e, type_bytes(type), line, step, part);
    Step used = step->mask ? floats_in_use(e, step, part) : *step;
    Vec floats = step->mask ? tail_read(e, stored, type_bytes(type), first, &used)
                            : memory_read(e, stored, first);
    return type == TYPE_F32 ? floats : convert(e->lanes, floats, type, TYPE_F32, ROUND_TRUNC);
}

void codes_write_floats(Emitter *e, Vec floats, LLVMValueRef line, const Step *step, int part) {
    if (!step->mask) {
        memory_write(e, floats, floats_at(e, WORD_BYTES, line, step, part));
        return;
    }
    Step used = floats_in_use(e, step, part);
    tail_write(e, floats, WORD_BYTES, floats_at(e, WORD_BYTES, line, step, part), &used);
}
