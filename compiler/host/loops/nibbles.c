// Tensors of 4-bit elements. A vector may start in the middle of a byte, and the other half of
// that byte may be another thread's.
#include "compiler/host/lanes/convert.h"
#include "compiler/host/loops/memory.h"
#include "compiler/host/loops/routine.h"

enum {
    NIBBLE = 4,
};

static LLVMValueRef first_place(Emitter *e, const Address *address, const Step *step) {
    LLVMValueRef place = emit_add(e, address->nibble, emit_mul(e, step->at, address->strides[0]));
    return place ? place : emit_int(e, 0);
}

static LLVMValueRef lane_places(Emitter *e, const Address *address, const Step *step) {
    return emit_add(e, lanes_splat(e->lanes, first_place(e, address, step), step->lanes),
                    memory_lane_offsets(e, address, step));
}

// Of one place, or of a vector of them.
static LLVMValueRef byte_at(Emitter *e, LLVMValueRef base, LLVMValueRef place) {
    LLVMValueRef offset = vec_shift_right(e->lanes, place, 1);
    return LLVMBuildGEP2(e->builder, e->i8, base, &offset, 1, "");
}

// 0 or 4: how far up its byte a place is.
static LLVMValueRef height_of(Emitter *e, LLVMValueRef place, int bits) {
    Lanes *l = e->lanes;
    return vec_shift_left(l, vec_resize_int(l, vec_mask(l, place, 1), bits, false), 2);
}

// A vector of a row starts an even number of elements into it, and so at the row's own parity.
static bool is_row(const Emitter *e, const Address *address, const Step *step) {
    return !address->scattered && address->strides[0] == emit_int(e, 1) &&
           step->lanes >= CODES_PER_WORD;
}

static LLVMValueRef row_pointer(Emitter *e, const Address *address, const Step *step) {
    LLVMValueRef row = byte_at(e, address->base, address->nibble);
    return step->at ? byte_at(e, row, step->at) : row;
}

LLVMValueRef nibbles_start_odd(Emitter *e, const Address *address) {
    return LLVMBuildIsNotNull(e->builder, vec_mask(e->lanes, address->nibble, 1), "");
}

static LLVMValueRef in_register_form(Emitter *e, Type type, LLVMValueRef low_bits) {
    return type == TYPE_I4 ? convert(e->lanes, low_bits, TYPE_I8, type, ROUND_TRUNC) : low_bits;
}

// Each lane takes its word and shifts its own nibble to one end, ready for a conversion to 32 bits.
static LLVMValueRef spread_words(Emitter *e, Type type, LLVMValueRef words, int lanes) {
    int picks[MOST_LANES];
    LLVMValueRef shifts[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        picks[lane] = lane / CODES_PER_WORD;
        int within =
            type == TYPE_I4 ? CODES_PER_WORD - 1 - lane % CODES_PER_WORD : lane % CODES_PER_WORD;
        shifts[lane] = LLVMConstInt(e->i32, (uint64_t)within * NIBBLE, false);
    }
    LLVMValueRef spread = LLVMBuildBinOp(e->builder, type == TYPE_I4 ? LLVMShl : LLVMLShr,
                                         emit_shuffle(e, words, NULL, picks, lanes),
                                         LLVMConstVector(shifts, (unsigned)lanes), "");
    if (type == TYPE_I4)
        spread = LLVMBuildAShr(e->builder, spread, vec_int(spread, 32 - NIBBLE), "");
    return LLVMBuildTrunc(e->builder, spread, memory_type(e, type, lanes), "");
}

// A register at a time: where that is one word, its broadcast from memory costs no shuffle.
static LLVMValueRef read_even(Emitter *e, Type type, LLVMValueRef pointer, int lanes) {
    if (lanes == CODES_PER_WORD || lanes <= e->lanes->cpu.vector_bytes / 4) {
        LLVMValueRef words =
            memory_read(e, memory_type(e, TYPE_I32, lanes / CODES_PER_WORD), pointer);
        return LLVMGetOperand(spread_words(e, type, words, lanes), 0);
    }
    LLVMValueRef low = read_even(e, type, pointer, lanes / 2);
    LLVMValueRef later = emit_offset(e, pointer, emit_int(e, lanes / 4));
    return vec_concatenate(e->lanes, low, read_even(e, type, later, lanes / 2));
}

// The bytes of a partial vector, in a buffer with room for one more than a whole vector's.
static LLVMValueRef buffer_tail(Emitter *e, LLVMValueRef pointer, LLVMValueRef parity,
                                const Step *step) {
    LLVMValueRef nibbles = emit_add(e, step->count, emit_min(e, parity, step->count));
    LLVMValueRef bytes = vec_shift_right(e->lanes, emit_add(e, nibbles, emit_int(e, 1)), 1);
    Step part = step_partial(e, step->lanes, NULL, bytes, false);
    return emit_variable(e, tail_read(e, memory_type(e, TYPE_U8, step->lanes), 1, pointer, &part));
}

// From an odd start, the words that begin a byte later supply the nibble that each word lacks.
static LLVMValueRef read_row(Emitter *e, const Address *address, const Step *step) {
    Type type = address->access->type;
    LLVMValueRef pointer = row_pointer(e, address, step);
    if (step->starts_even && !step->mask)
        return LLVMBuildTrunc(e->builder, read_even(e, type, pointer, step->lanes),
                              memory_type(e, type, step->lanes), "");
    LLVMValueRef parity = vec_mask(e->lanes, address->nibble, 1);
    if (step->mask)
        pointer = buffer_tail(e, pointer, parity, step);
    int count = step->lanes / CODES_PER_WORD;
    LLVMTypeRef words = memory_type(e, TYPE_I32, count);
    LLVMValueRef height = lanes_splat(e->lanes, height_of(e, parity, 32), count);
    LLVMValueRef low = LLVMBuildLShr(e->builder, memory_read(e, words, pointer), height, "");
    LLVMValueRef later = memory_read(e, words, emit_offset(e, pointer, parity));
    LLVMValueRef high = LLVMBuildShl(e->builder, later, height, "");
    return spread_words(e, type, vec_or(e->lanes, low, high), step->lanes);
}

LLVMValueRef nibbles_load(Emitter *e, const Address *address, const Step *step) {
    if (is_row(e, address, step) && (!step->mask || step->count))
        return read_row(e, address, step);
    LLVMValueRef places = lane_places(e, address, step);
    LLVMValueRef pointers = byte_at(e, address->base, places);
    LLVMTypeRef type = memory_type(e, TYPE_U8, step->lanes);
    LLVMValueRef bytes = step->lanes == 1 && !step->mask
                             ? memory_read(e, type, emit_lane(e, pointers, 0))
                             : memory_gather(e, type, pointers, 1, step);
    return in_register_form(e, address->access->type,
                            LLVMBuildLShr(e->builder, bytes, height_of(e, places, 8), ""));
}

// No other thread changes this nibble, so one atomic XOR sets it and leaves the other alone.
static void write_one(Emitter *e, LLVMValueRef base, LLVMValueRef place, LLVMValueRef value) {
    Lanes *l = e->lanes;
    LLVMValueRef pointer = byte_at(e, base, place);
    LLVMValueRef height = height_of(e, place, 8);
    LLVMValueRef old = LLVMBuildLoad2(e->builder, e->i8, pointer, "");
    LLVMSetOrdering(old, LLVMAtomicOrderingMonotonic);
    LLVMValueRef change = vec_xor(l, LLVMBuildLShr(e->builder, old, height, ""), value);
    LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpXor, pointer,
                       LLVMBuildShl(e->builder, vec_mask(l, change, 0xF), height, ""),
                       LLVMAtomicOrderingMonotonic, false);
}

static LLVMValueRef pack_pairs(Emitter *e, LLVMValueRef value, int first, int pairs) {
    Lanes *l = e->lanes;
    LLVMValueRef both = LLVMBuildBitCast(e->builder, emit_slice(e, value, NULL, first, 2 * pairs),
                                         memory_type(e, TYPE_U16, pairs), "");
    both = vec_mask(l, both, 0x0F0F);
    return vec_resize_int(l, vec_or(l, both, vec_shift_right(l, both, NIBBLE)), 8, false);
}

static void write_row(Emitter *e, const Address *address, const Step *step, LLVMValueRef value) {
    int pairs = step->lanes / 2;
    LLVMValueRef pointer = row_pointer(e, address, step);
    LLVMBasicBlockRef even = emit_when(e, nibbles_start_odd(e, address));
    LLVMBasicBlockRef done = emit_new_block(e);
    write_one(e, pointer, emit_int(e, 1), emit_lane(e, value, 0));
    memory_write(e, pack_pairs(e, value, 1, pairs - 1), emit_offset(e, pointer, emit_int(e, 1)));
    write_one(e, pointer, emit_int(e, step->lanes), emit_lane(e, value, (unsigned)step->lanes - 1));
    emit_jump(e, done, even);
    memory_write(e, pack_pairs(e, value, 0, pairs), pointer);
    emit_jump(e, done, done);
}

enum {
    BASE,
    PLACES, // -1 for a lane that is off
    VALUES,
    COUNT,
    PARAM_COUNT
};

// Lane by lane. Neighbours that make up a byte need no atomic.
static void write_lanes(Emitter *e, const LLVMValueRef *params, const void *settings) {
    (void)settings;
    Lanes *l = e->lanes;
    LLVMValueRef counter = emit_variable(e, emit_int(e, 0));
    Loop loop = emit_begin_loop(e, counter, params[COUNT]);
    LLVMValueRef places = memory_read(e, memory_type(e, TYPE_I64, 2),
                                      pointer_step(e, params[PLACES], loop.index, emit_int(e, 8)));
    LLVMValueRef values =
        memory_read(e, memory_type(e, TYPE_U8, 2), emit_offset(e, params[VALUES], loop.index));
    LLVMValueRef place = emit_lane(e, places, 0);
    LLVMValueRef partner = vec_xor(l, place, emit_int(e, 1));
    LLVMValueRef pairs =
        vec_and(l, LLVMBuildICmp(e->builder, LLVMIntEQ, emit_lane(e, places, 1), partner, ""),
                emit_less(e, place, partner));
    LLVMBasicBlockRef next = emit_when(e, vec_test_int(l, place, LLVMIntSGE, 0));
    LLVMBasicBlockRef alone = emit_when(e, pairs);
    memory_write(e, pack_pairs(e, values, 0, 1), byte_at(e, params[BASE], place));
    emit_jump(e, next, alone);
    write_one(e, params[BASE], place, emit_lane(e, values, 0));
    emit_jump(e, next, next);
    emit_end_loop(e, &loop, vec_select(l, pairs, emit_int(e, 2), emit_int(e, 1)));
}

// The lanes in memory, followed by a -1.
static LLVMValueRef as_list(Emitter *e, LLVMValueRef vector) {
    LLVMTypeRef element = vec_element(vector);
    LLVMValueRef count = emit_int(e, vec_count(vector));
    LLVMValueRef list =
        emit_stack(e, LLVMArrayType2(element, (uint64_t)vec_count(vector) + 1), NULL);
    memory_write(e, vector, list);
    LLVMBuildStore(e->builder, LLVMConstAllOnes(element),
                   LLVMBuildGEP2(e->builder, element, list, &count, 1, ""));
    return list;
}

void nibbles_store(Emitter *e, const Address *address, const Step *step, LLVMValueRef value) {
    if (!step->mask && is_row(e, address, step)) {
        write_row(e, address, step, value);
        return;
    }
    LLVMValueRef places = lane_places(e, address, step);
    if (step->mask)
        places = vec_select(e->lanes, step->mask, places, vec_int(places, -1));
    LLVMValueRef args[PARAM_COUNT] = {[BASE] = address->base,
                                      [PLACES] = as_list(e, places),
                                      [VALUES] = as_list(e, value),
                                      [COUNT] = emit_int(e, step->lanes)};
    call_routine_once(e, "tile.write_nibbles", write_lanes, NULL, args, PARAM_COUNT);
}
