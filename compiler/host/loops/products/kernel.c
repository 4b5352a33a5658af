// The register kernel. A block of sums stays in registers for the whole inner axis; each step
// loads a few vectors of the right factor and broadcasts a word of each row of the left.
#include "compiler/host/lanes/dot.h"
#include "compiler/host/loops/prefetch.h"
#include "compiler/host/loops/products/bytes.h"

enum {
    MOST_ROWS = 6,
    MOST_VECTORS = 4,
    BYTE_ROWS = 4,           // without VNNI, which takes two more registers
    STEPS_FOR_AN_EXCESS = 2, // of a strip; more words that would saturate make splitting faster
    UNROLLED_STEPS = 4,
    STREAMING_ROWS = 2,
    FETCHED_BYTES = 4096, // ahead
};

enum {
    LEFT,
    LEFT_STRIDE,
    RIGHT,
    RIGHT_STRIDE,
    RIGHT_PANEL,
    OUT,
    OUT_STRIDE,
    ROWS,
    COLUMNS,
    STEPS,
    ADDS,
    PARAM_COUNT
};

typedef struct {
    Emitter *e;
    const LLVMValueRef *params;
    Type type;
    int lanes;
    int most_rows;
    int rows;
    int vectors;
    const Step *tail;              // if the one vector may have lanes to spare
    LLVMValueRef row;              // the first
    LLVMValueRef left[MOST_ROWS];  // each row
    LLVMValueRef next[MOST_ROWS];  // and those of the next strip
    LLVMValueRef start[MOST_ROWS]; // what its sums start from
    LLVMValueRef rooms;            // for rows of bytes, without VNNI
    bool is_split;                 // whether those are widened
    LLVMValueRef right;
    LLVMValueRef is_last; // of its strip's tiles of that width
    LLVMValueRef sums[MOST_ROWS][MOST_VECTORS];
} Tile;

static LLVMTypeRef sum_type(const Tile *t) {
    return memory_type(t->e, matmul_total_type(t->type), t->lanes);
}

static LLVMValueRef vector_at(const Tile *t, LLVMValueRef pointer, int vector) {
    return emit_offset(t->e, pointer, emit_int(t->e, (int64_t)vector * t->lanes * WORD_BYTES));
}

static LLVMValueRef read_vector(const Tile *t, LLVMValueRef pointer, bool masked) {
    return masked ? tail_read(t->e, sum_type(t), WORD_BYTES, pointer, t->tail)
                  : memory_read(t->e, sum_type(t), pointer);
}

static LLVMValueRef read_word(const Tile *t, int row, LLVMValueRef step, int lanes) {
    Emitter *e = t->e;
    return memory_read(e, memory_type(e, matmul_total_type(t->type), lanes),
                       pointer_step(e, t->left[row], step, emit_int(e, WORD_BYTES)));
}

static void add_products(const Tile *t, Type type, const LLVMValueRef *columns, LLVMValueRef step) {
    Lanes *l = t->e->lanes;
    for (int row = 0; row < t->rows; row++) {
        LLVMValueRef word = lanes_splat(l, lanes_first(l, read_word(t, row, step, 1)), t->lanes);
        for (int v = 0; v < t->vectors; v++) {
            LLVMValueRef sum = dot_add(l, type, emit_read(t->e, t->sums[row][v]), columns[v], word);
            // Unfenced, LLVM regroups the integer additions of several steps, and spills the sums.
            if (!vec_is_float(sum) && !l->cpu.has_vnni)
                sum = vec_as_int(l, vec_fence(l, vec_as_float(l, sum)));
            LLVMBuildStore(l->builder, sum, t->sums[row][v]);
        }
    }
}

static void emit_step(const Tile *t, LLVMValueRef step) {
    Emitter *e = t->e;
    // Only f32 is read in place, where rows have any stride, and may end within a vector.
    int64_t in_panels = (int64_t)unit_columns(&e->lanes->cpu.products) * WORD_BYTES;
    LLVMValueRef right = pointer_step(
        e, t->right, step, t->type == TYPE_F32 ? t->params[RIGHT_STRIDE] : emit_int(e, in_panels));
    bool masked = t->tail && t->type == TYPE_F32 && e->lanes->cpu.products.has_masks;
    LLVMValueRef columns[MOST_VECTORS];
    for (int v = 0; v < t->vectors; v++)
        columns[v] = read_vector(t, vector_at(t, right, v), masked);
    // With so few rows it waits for memory, and the hardware's prefetcher stops at each page.
    for (int at = 0; t->rows <= STREAMING_ROWS && at < t->vectors * t->lanes * WORD_BYTES;
         at += LINE_BYTES)
        prefetch_line(e, emit_offset(e, right, emit_int(e, FETCHED_BYTES + at)));
    if (!t->is_split) {
        add_products(t, t->type, columns, step);
        return;
    }
    for (int odd = 0; odd < 2; odd++) {
        LLVMValueRef halves[MOST_VECTORS];
        for (int v = 0; v < t->vectors; v++)
            halves[v] = bytes_widen(e->lanes, columns[v], odd, false);
        add_products(t, TYPE_I16, halves,
                     emit_add(e, step, emit_int(e, odd ? DEPTH_BYTES / WORD_BYTES : 0)));
    }
}

static void emit_steps(const Tile *t, LLVMValueRef position, LLVMValueRef end, int count) {
    Emitter *e = t->e;
    Loop loop = emit_begin_loop(e, position, end);
    for (int i = 0; i < count; i++)
        emit_step(t, emit_add(e, loop.index, emit_int(e, i)));
    emit_end_loop(e, &loop, emit_int(e, count));
}

// The left factor's rows are too short for the hardware's prefetcher to get ahead in. So a strip's
// last tile stops at each line, to fetch that of the next strip; sooner, it might evict this strip.
static void emit_unrolled_steps(const Tile *t, LLVMValueRef position) {
    Emitter *e = t->e;
    LLVMValueRef end = emit_add(e, t->params[STEPS], emit_int(e, 1 - UNROLLED_STEPS));
    Loop loop = emit_begin_loop(e, position, end);
    LLVMBasicBlockRef fetched = emit_when(e, t->is_last);
    for (int row = 0; row < t->rows; row++)
        prefetch_line(e, pointer_step(e, t->next[row], loop.index, emit_int(e, WORD_BYTES)));
    emit_jump(e, fetched, fetched);
    LLVMValueRef line_end =
        emit_min(e, end, emit_add(e, loop.index, emit_int(e, LINE_BYTES / WORD_BYTES)));
    emit_steps(t, position, LLVMBuildSelect(e->builder, t->is_last, line_end, end, ""),
               UNROLLED_STEPS);
    loop.index = emit_read(e, position);
    emit_end_loop(e, &loop, emit_int(e, 0));
}

static void store_sums(const Tile *t, const LLVMValueRef *outs, bool adds) {
    Emitter *e = t->e;
    for (int row = 0; row < t->rows; row++) {
        for (int v = 0; v < t->vectors; v++) {
            LLVMValueRef pointer = vector_at(t, outs[row], v);
            LLVMValueRef sum = emit_read(e, t->sums[row][v]);
            if (adds)
                sum = vec_add(e->lanes, read_vector(t, pointer, t->tail), sum);
            if (t->tail)
                tail_write(e, sum, WORD_BYTES, pointer, t->tail);
            else
                memory_write(e, sum, pointer);
        }
    }
}

static void emit_tile(Tile *t, LLVMValueRef column) {
    Emitter *e = t->e;
    t->right = panel_column(e, t->params[RIGHT], t->params[RIGHT_PANEL], column);
    t->is_last = emit_less(e, t->params[COLUMNS],
                           emit_add(e, column, emit_int(e, (int64_t)2 * t->vectors * t->lanes)));
    LLVMValueRef corner = pointer_step(e, t->params[OUT], column, emit_int(e, WORD_BYTES));
    LLVMValueRef outs[MOST_ROWS] = {0};
    int64_t bytes = (int64_t)t->vectors * t->lanes * WORD_BYTES;
    for (int row = 0; row < t->rows; row++) {
        outs[row] =
            pointer_step(e, corner, emit_add(e, t->row, emit_int(e, row)), t->params[OUT_STRIDE]);
        for (int64_t last = bytes - 1; last >= 0; last -= LINE_BYTES)
            prefetch_line_near(e, emit_offset(e, outs[row], emit_int(e, last)));
        LLVMValueRef start = emit_read(e, t->start[row]);
        LLVMSetVolatile(start, t->rooms != NULL); // or it takes a register from the steps
        for (int v = 0; v < t->vectors; v++)
            t->sums[row][v] = emit_variable(e, start);
    }
    LLVMValueRef position = emit_variable(e, emit_int(e, 0));
    if (t->rows == t->most_rows)
        emit_unrolled_steps(t, position);
    emit_steps(t, position, t->params[STEPS], 1);

    LLVMBasicBlockRef replaces = emit_when(e, t->params[ADDS]);
    LLVMBasicBlockRef done = emit_new_block(e);
    store_sums(t, outs, true);
    emit_jump(e, done, replaces);
    store_sums(t, outs, false);
    emit_jump(e, done, done);
}

// Wide tiles, narrower ones, then single vectors under a mask.
static void emit_tiles(Tile *t) {
    Emitter *e = t->e;
    LLVMValueRef column = emit_variable(e, emit_int(e, 0));
    LLVMValueRef columns = t->params[COLUMNS];
    for (t->vectors = e->lanes->cpu.products.vectors; t->vectors > 1; t->vectors /= 2) {
        int width = t->vectors * t->lanes;
        Loop loop = emit_begin_loop(e, column, emit_add(e, columns, emit_int(e, 1 - width)));
        emit_tile(t, loop.index);
        emit_end_loop(e, &loop, emit_int(e, width));
    }
    Loop loop = emit_begin_loop(e, column, columns);
    LLVMValueRef left = LLVMBuildSub(e->builder, columns, loop.index, "");
    Step tail = step_partial(e, t->lanes, NULL, emit_min(e, left, emit_int(e, t->lanes)), true);
    t->tail = &tail;
    emit_tile(t, loop.index);
    t->tail = NULL;
    emit_end_loop(e, &loop, emit_int(e, t->lanes));
}

// Of the row at `index` in the strip, which may be known only at run time.
static LLVMValueRef row_of(const Tile *t, int matrix, int stride, LLVMValueRef index) {
    return pointer_step(t->e, t->params[matrix], emit_add(t->e, t->row, index), t->params[stride]);
}

static ByteRow byte_row(const Tile *t, LLVMValueRef index) {
    Emitter *e = t->e;
    return (ByteRow){e, t->lanes, t->params[STEPS], row_of(t, LEFT, LEFT_STRIDE, index),
                     t->rooms ? pointer_step(e, t->rooms, index, emit_int(e, BYTE_ROOM)) : NULL};
}

static Loop begin_rows(const Tile *t) {
    return emit_begin_loop(t->e, emit_variable(t->e, emit_int(t->e, 0)), emit_int(t->e, t->rows));
}

static void emit_split_strip(Tile *t) {
    Loop rows = begin_rows(t);
    ByteRow row = byte_row(t, rows.index);
    bytes_split(&row);
    emit_end_loop(t->e, &rows, emit_int(t->e, 1));
    t->is_split = true;
    emit_tiles(t);
    t->is_split = false;
}

static void emit_byte_strip(Tile *t) {
    Emitter *e = t->e;
    LLVMValueRef excess = emit_variable(e, emit_int(e, 0));
    Loop rows = begin_rows(t);
    ByteRow row = byte_row(t, rows.index);
    LLVMValueRef count = bytes_set_excess_aside(&row);
    LLVMBuildStore(e->builder, emit_add(e, emit_read(e, excess), count), excess);
    emit_end_loop(e, &rows, emit_int(e, 1));

    LLVMValueRef cost = emit_mul(e, emit_read(e, excess), emit_int(e, STEPS_FOR_AN_EXCESS));
    LLVMBasicBlockRef many = emit_when(e, emit_less(e, cost, t->params[STEPS]));
    LLVMBasicBlockRef done = emit_new_block(e);
    emit_tiles(t);
    rows = begin_rows(t);
    row = byte_row(t, rows.index);
    Matrix panels = {t->params[RIGHT], {t->params[RIGHT_STRIDE]}, t->params[RIGHT_PANEL]};
    bytes_add_excess(&row, &panels, row_of(t, OUT, OUT_STRIDE, rows.index), t->params[COLUMNS]);
    emit_end_loop(e, &rows, emit_int(e, 1));
    emit_jump(e, done, many);
    emit_split_strip(t);
    emit_jump(e, done, done);
}

// Or LLVM works each row's address out from the one before, in every turn of the steps' loop.
static LLVMValueRef opaque(Emitter *e, LLVMValueRef pointer) {
    LLVMValueRef copy = emit_read(e, emit_variable(e, pointer));
    LLVMSetVolatile(copy, true);
    return copy;
}

static void emit_strip(Tile *t) {
    Emitter *e = t->e;
    for (int row = 0; row < t->rows; row++) {
        ByteRow bytes = byte_row(t, emit_int(e, row));
        t->left[row] = t->rooms ? bytes.room : opaque(e, bytes.words);
        t->next[row] = row_of(t, LEFT, LEFT_STRIDE, emit_int(e, t->rows + row));
        t->start[row] = emit_variable(e, t->type == TYPE_I8 ? bytes_bias_correction(&bytes)
                                                            : LLVMConstNull(sum_type(t)));
    }
    if (!t->rooms)
        emit_tiles(t);
    else if (t->rows == t->most_rows)
        emit_byte_strip(t);
    else
        emit_split_strip(t);
}

static void emit_kernel(Emitter *e, const LLVMValueRef *params, const void *type) {
    const ProductUnit *unit = &e->lanes->cpu.products;
    Tile tile = {.e = e, .params = params, .type = *(const Type *)type, .lanes = unit->lanes};
    tile.most_rows = unit->rows;
    if (tile.type == TYPE_I8 && e->lanes->cpu.saturates_bytes) {
        tile.most_rows = BYTE_ROWS;
        tile.rooms =
            emit_stack(e, LLVMArrayType2(e->i32, BYTE_ROWS * BYTE_ROOM / WORD_BYTES), NULL);
        LLVMSetAlignment(tile.rooms, LINE_BYTES);
    }
    LLVMValueRef row = emit_variable(e, emit_int(e, 0));
    for (tile.rows = tile.most_rows; tile.rows > 0; tile.rows -= tile.rows > 2 ? 2 : 1) {
        LLVMValueRef end = emit_add(e, params[ROWS], emit_int(e, 1 - tile.rows));
        if (tile.rows == MOST_ROWS) { // two strips of four rows beat one of six and one of two
            LLVMValueRef over = LLVMBuildURem(e->builder, params[ROWS], emit_int(e, tile.rows), "");
            end = LLVMBuildSelect(e->builder,
                                  LLVMBuildICmp(e->builder, LLVMIntEQ, over, emit_int(e, 2), ""),
                                  emit_add(e, end, emit_int(e, -tile.rows)), end, "");
        }
        Loop loop = emit_begin_loop(e, row, end);
        tile.row = loop.index;
        emit_strip(&tile);
        emit_end_loop(e, &loop, emit_int(e, tile.rows));
    }
}

void emit_product(Emitter *e, const Value *fused) {
    const Value *store = fused->body->last;
    const Value *product = fused->body->first->next->next;
    Type type = product->args[0]->type;
    Matrix left = matrix_of(e, product->args[0]);
    Matrix right = matrix_of(e, product->args[1]);
    Matrix out = matrix_of(e, store);
    int64_t group = WORD_BYTES / type_bytes(type);
    LLVMValueRef depth = emit_add(e, emit_plain(e, fused->shape.dims[2]), emit_int(e, group - 1));
    LLVMValueRef args[PARAM_COUNT] = {
        [LEFT] = left.base,
        [LEFT_STRIDE] = left.strides[0],
        [RIGHT] = right.base,
        [RIGHT_STRIDE] = right.strides[0],
        [RIGHT_PANEL] = right.panel,
        [OUT] = out.base,
        [OUT_STRIDE] = out.strides[0],
        [ROWS] = emit_plain(e, fused->shape.dims[0]),
        [COLUMNS] = emit_plain(e, fused->shape.dims[1]),
        [STEPS] = LLVMBuildUDiv(e->builder, depth, emit_int(e, group), ""),
        [ADDS] =
            LLVMConstInt(LLVMInt1TypeInContext(e->lanes->llvm), store->args[1] != product, false)};
    call_routine_once(e, arena_printf(e->arena, "tile.multiply.%s", type_name(type)), emit_kernel,
                      &type, args, PARAM_COUNT);
}
