// Copies a matrix into panels, converting it. Zeros fill the last step and the last vector.
#include "compiler/host/lanes/vector.h"
#include "compiler/host/loops/prefetch.h"
#include "compiler/host/loops/products/matrix.h"

enum {
    TURNED_STEPS = 4, // the words in 128 bits, within which shuffles are cheap
    MOST_GROUP = 4,
    FETCHED_ROWS = 8, // ahead
};

typedef struct {
    Type from;
    Type to;
} Conversion;

typedef struct {
    Emitter *e;
    Conversion types;
    int lanes;
    int group;
    LLVMValueRef source, stride, panels, panel, depth, columns;
} Packer;

enum {
    SOURCE,
    STRIDE,
    PANELS,
    PANEL,
    DEPTH,
    COLUMNS,
    PARAM_COUNT
};

static Packer packer_new(Emitter *e, const LLVMValueRef *params, const Conversion *types) {
    return (Packer){e,
                    *types,
                    e->lanes->cpu.products.lanes,
                    WORD_BYTES / type_bytes(types->to),
                    params[SOURCE],
                    params[STRIDE],
                    params[PANELS],
                    params[PANEL],
                    params[DEPTH],
                    params[COLUMNS]};
}

static LLVMValueRef minus(Emitter *e, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSub(e->builder, a, b, "");
}

// The line of that number, or the last if there are not so many.
static LLVMValueRef line_at(const Packer *p, LLVMValueRef number, LLVMValueRef count) {
    Emitter *e = p->e;
    return pointer_step(e, p->source, emit_min(e, number, minus(e, count, emit_int(e, 1))),
                        p->stride);
}

static LLVMValueRef read_elements(const Packer *p, LLVMValueRef line, const Step *step) {
    Emitter *e = p->e;
    int bytes = type_bytes(p->types.from);
    LLVMTypeRef type = memory_type(e, p->types.from, step->lanes);
    LLVMValueRef pointer = pointer_step(e, line, step->at, emit_int(e, bytes));
    return step->mask ? tail_read(e, type, bytes, pointer, step) : memory_read(e, type, pointer);
}

static LLVMValueRef converted(const Packer *p, LLVMValueRef elements) {
    if (p->types.from == p->types.to)
        return elements;
    return lanes_map(p->e->lanes, OP_CAST, p->types.from, p->types.to, ROUND_TRUNC, &elements);
}

static LLVMValueRef as_words(const Packer *p, LLVMValueRef elements) {
    if (p->types.to == TYPE_I8)
        elements = vec_xor(p->e->lanes, elements, vec_int(elements, BYTE_BIAS));
    return LLVMBuildBitCast(p->e->builder, elements, memory_type(p->e, TYPE_F32, p->lanes), "");
}

static void write_words(const Packer *p, LLVMValueRef words, LLVMValueRef step,
                        LLVMValueRef column) {
    Emitter *e = p->e;
    LLVMValueRef bytes = emit_int(e, (int64_t)unit_columns(&e->lanes->cpu.products) * WORD_BYTES);
    memory_write(e, words,
                 pointer_step(e, panel_column(e, p->panels, p->panel, column), step, bytes));
}

typedef void (*Visit)(const Packer *p, const Step *step, const LLVMValueRef *lines,
                      LLVMValueRef first);

// Runs `visit` on whole vectors of [0, count), from `widest` elements down to `lanes`, then on what
// is left.
static void each_vector(const Packer *p, int widest, int lanes, LLVMValueRef count, Visit visit,
                        const LLVMValueRef *lines, LLVMValueRef first) {
    Emitter *e = p->e;
    LLVMValueRef position = emit_variable(e, emit_int(e, 0));
    for (int width = widest; width >= lanes; width /= 2) {
        Loop loop = emit_begin_loop(e, position, emit_add(e, count, emit_int(e, 1 - width)));
        visit(p, &(Step){.lanes = width, .at = loop.index}, lines, first);
        emit_end_loop(e, &loop, emit_int(e, width));
    }
    LLVMValueRef at = emit_read(e, position);
    LLVMBasicBlockRef done = emit_when(e, emit_less(e, at, count));
    Step rest = step_partial(e, lanes, at, minus(e, count, at), true);
    visit(p, &rest, lines, first);
    emit_jump(e, done, done);
}

static LLVMValueRef joined(Emitter *e, LLVMValueRef *parts, int count) {
    for (; count > 1; count /= 2)
        for (int i = 0; i < count / 2; i++)
            parts[i] = vec_concatenate(e->lanes, parts[i + i], parts[i + i + 1]);
    return parts[0];
}

// `rows` are those of the steps from row `first` on.
static void interleave_rows(const Packer *p, const Step *step, const LLVMValueRef *rows,
                            LLVMValueRef first) {
    Emitter *e = p->e;
    LLVMValueRef first_step = LLVMBuildUDiv(e->builder, first, emit_int(e, p->group), "");
    LLVMValueRef ahead = emit_add(e, emit_mul(e, p->stride, emit_int(e, FETCHED_ROWS)),
                                  emit_mul(e, step->at, emit_int(e, type_bytes(p->types.from))));
    for (int s = 0; s < MOST_GROUP / p->group; s++) {
        LLVMValueRef parts[MOST_GROUP] = {0};
        for (int i = 0; i < p->group; i++) {
            int row = s * p->group + i;
            prefetch_line(e, emit_offset(e, rows[row], ahead));
            parts[i] = converted(p, read_elements(p, rows[row], step));
            if (i > 0)
                parts[i] = LLVMBuildSelect(
                    e->builder, emit_less(e, emit_add(e, first, emit_int(e, row)), p->depth),
                    parts[i], LLVMConstNull(LLVMTypeOf(parts[i])), "");
        }
        int picks[MOST_LANES];
        for (int i = 0; i < p->lanes * p->group; i++)
            picks[i] = i % p->group * p->lanes + i / p->group;
        LLVMValueRef elements =
            emit_shuffle(e, joined(e, parts, p->group), NULL, picks, p->lanes * p->group);
        write_words(p, as_words(p, elements), emit_add(e, first_step, emit_int(e, s)), step->at);
    }
}

static void pack_rows(Emitter *e, const LLVMValueRef *params, const void *types) {
    Packer p = packer_new(e, params, types);
    Loop depth = emit_begin_loop(e, emit_variable(e, emit_int(e, 0)), p.depth);
    LLVMValueRef rows[MOST_GROUP];
    for (int i = 0; i < MOST_GROUP; i++)
        rows[i] = line_at(&p, emit_add(e, depth.index, emit_int(e, i)), p.depth);
    each_vector(&p, p.lanes, p.lanes, p.columns, interleave_rows, rows, depth.index);
    emit_end_loop(e, &depth, emit_int(e, MOST_GROUP));
}

// In each 128 bits, the low or high halves of two vectors, taken in turn `width` words at a time.
static LLVMValueRef unpack(const Packer *p, LLVMValueRef x, LLVMValueRef y, int width, int high) {
    int picks[MOST_LANES];
    for (int lane = 0; lane < p->lanes; lane++) {
        int piece = lane % 4 / width;
        picks[lane] =
            piece % 2 * p->lanes + lane / 4 * 4 + 2 * high + piece / 2 * width + lane % width;
    }
    return emit_shuffle(p->e, x, y, picks, p->lanes);
}

// Whether an element is converted by placing it in the upper half of a wider one. That is cheap
// after the turn, which then moves half as many words.
static bool widens_late(const Packer *p) {
    return (p->types.from == TYPE_BF16 && p->types.to == TYPE_F32) ||
           ((p->types.from == TYPE_I8 || p->types.from == TYPE_U8) && p->types.to == TYPE_I16);
}

// Of the first or second half of each word's elements.
static LLVMValueRef widened_half(const Packer *p, LLVMValueRef words, int half) {
    Emitter *e = p->e;
    int count = 2 * p->lanes * p->group;
    LLVMValueRef narrow =
        LLVMBuildBitCast(e->builder, words, memory_type(e, p->types.from, count), "");
    int picks[MOST_LANES];
    for (int i = 0; i < count; i++) {
        int wide = i / 2;
        picks[i] = i % 2 ? (wide / p->group * 2 + half) * p->group + wide % p->group : count + i;
    }
    LLVMValueRef upper = emit_shuffle(e, narrow, LLVMConstNull(LLVMTypeOf(narrow)), picks, count);
    upper = LLVMBuildBitCast(e->builder, upper, memory_type(e, p->types.to, count / 2), "");
    if (p->types.to == TYPE_F32)
        return upper;
    return LLVMBuildBinOp(e->builder, type_is(p->types.from, KIND_SIGNED) ? LLVMAShr : LLVMLShr,
                          upper, vec_int(upper, 8), "");
}

// Fetches as many lines of the next columns as this step reads of the present ones.
static void fetch_columns(const Packer *p, const Step *step, const LLVMValueRef *columns) {
    Emitter *e = p->e;
    LLVMValueRef turn = LLVMBuildUDiv(e->builder, step->at, emit_int(e, step->lanes), "");
    LLVMValueRef further = emit_add(
        e, LLVMBuildURem(e->builder, turn, emit_int(e, TURNED_STEPS), ""), emit_int(e, p->lanes));
    LLVMValueRef ahead = emit_add(e, emit_mul(e, further, p->stride),
                                  emit_mul(e, step->at, emit_int(e, type_bytes(p->types.from))));
    for (int column = 0; column < p->lanes; column += TURNED_STEPS)
        prefetch_line(e, emit_offset(e, columns[column], ahead));
}

// The loads place each column in its 128 bits, which leaves squares of four words to turn.
static void turn_columns(const Packer *p, const Step *step, const LLVMValueRef *columns,
                         LLVMValueRef first) {
    Emitter *e = p->e;
    LLVMValueRef words[TURNED_STEPS];
    int steps = step->lanes / (TURNED_STEPS * p->group); // that each turned word holds
    fetch_columns(p, step, columns);
    for (int i = 0; i < TURNED_STEPS; i++) {
        LLVMValueRef parts[MOST_GROUP] = {0};
        for (int part = 0; part < p->lanes / TURNED_STEPS; part++)
            parts[part] = read_elements(p, columns[part * TURNED_STEPS + i], step);
        LLVMValueRef elements = joined(e, parts, p->lanes / TURNED_STEPS);
        words[i] = as_words(p, steps > 1 ? elements : converted(p, elements));
    }
    LLVMValueRef first_step = LLVMBuildUDiv(e->builder, step->at, emit_int(e, p->group), "");
    for (int i = 0; i < TURNED_STEPS; i++) {
        LLVMValueRef upper = unpack(p, words[0], words[1], 1, i / 2);
        LLVMValueRef lower = unpack(p, words[2], words[3], 1, i / 2);
        LLVMValueRef turned = unpack(p, upper, lower, 2, i % 2);
        for (int half = 0; half < steps; half++)
            write_words(p, steps > 1 ? widened_half(p, turned, half) : turned,
                        emit_add(e, first_step, emit_int(e, i * steps + half)), first);
    }
}

static void pack_columns(Emitter *e, const LLVMValueRef *params, const void *types) {
    Packer p = packer_new(e, params, types);
    Loop across = emit_begin_loop(e, emit_variable(e, emit_int(e, 0)), p.columns);
    LLVMValueRef columns[MOST_LANES] = {0};
    for (int i = 0; i < p.lanes; i++)
        columns[i] = line_at(&p, emit_add(e, across.index, emit_int(e, i)), p.columns);
    int turned = TURNED_STEPS * p.group;
    each_vector(&p, widens_late(&p) ? 2 * turned : turned, turned, p.depth, turn_columns, columns,
                across.index);
    emit_end_loop(e, &across, emit_int(e, p.lanes));
}

void emit_panels(Emitter *e, const Value *fused) {
    const Value *store = fused->body->last;
    const Value *load = fused->body->first;
    Conversion types = {load->type, store->args[0]->type};
    Matrix from = matrix_of(e, load);
    Matrix to = matrix_of(e, store);
    bool by_rows =
        from.strides[1] == emit_int(e, type_bytes(types.from)) || ir_is(fused->shape.dims[1], 1);
    LLVMValueRef args[PARAM_COUNT] = {[SOURCE] = from.base,
                                      [STRIDE] = from.strides[!by_rows],
                                      [PANELS] = to.base,
                                      [PANEL] = to.panel,
                                      [DEPTH] = emit_plain(e, fused->shape.dims[0]),
                                      [COLUMNS] = emit_plain(e, fused->shape.dims[1])};
    call_routine_once(e,
                      arena_printf(e->arena, "tile.pack_%s.%s.%s", by_rows ? "rows" : "columns",
                                   type_name(types.from), type_name(types.to)),
                      by_rows ? pack_rows : pack_columns, &types, args, PARAM_COUNT);
}
