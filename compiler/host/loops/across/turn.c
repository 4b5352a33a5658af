// Turns short rows into columns and back, four positions at a time, or two or one for rows that
// are shorter still. The last piece overlaps the one before it, so nothing needs a mask.
#include "compiler/host/loops/across/lanes.h"

enum {
    WIDEST_PIECE = 4,
    MOST_ROWS = 16
};

typedef struct {
    Emitter *e;
    Type type;
    int lanes;
    int width;
    LLVMValueRef rows;
    LLVMValueRef columns;
} Turn;

// Transposes each square that `width` neighbouring lanes of the vectors form.
static void turn_squares(const Turn *turn, LLVMValueRef *vectors) {
    int half = turn->width / 2;
    for (int round = 1; round < turn->width; round *= 2) {
        LLVMValueRef zipped[WIDEST_PIECE];
        for (int i = 0; i < turn->width; i++) {
            int picks[MOST_ROWS];
            for (int lane = 0; lane < turn->lanes; lane++) {
                int within = lane % turn->width;
                picks[lane] = lane - within + i % 2 * half + within / 2 + within % 2 * turn->lanes;
            }
            zipped[i] =
                emit_shuffle(turn->e, vectors[i / 2], vectors[i / 2 + half], picks, turn->lanes);
        }
        for (int i = 0; i < turn->width; i++)
            vectors[i] = zipped[i];
    }
}

static LLVMValueRef piece_of_row(const Turn *turn, int row, LLVMValueRef at) {
    Emitter *e = turn->e;
    LLVMValueRef slot = emit_offset(e, turn->rows, emit_int(e, 8 * (int64_t)row));
    return emit_offset(e, LLVMBuildLoad2(e->builder, e->pointer, slot, ""),
                       emit_mul(e, at, emit_int(e, type_bytes(turn->type))));
}

static LLVMValueRef column_at(const Turn *turn, LLVMValueRef at, int ahead) {
    Emitter *e = turn->e;
    LLVMValueRef bytes = emit_int(e, (int64_t)turn->lanes * type_bytes(turn->type));
    return emit_offset(e, turn->columns, emit_mul(e, emit_add(e, at, emit_int(e, ahead)), bytes));
}

// The pieces of rows `first`, `first + width` and so on, side by side in `lanes` lanes.
static LLVMValueRef read_pieces(const Turn *turn, int first, int lanes, LLVMValueRef at) {
    Emitter *e = turn->e;
    if (lanes == turn->width)
        return memory_read(e, memory_type(e, turn->type, lanes), piece_of_row(turn, first, at));
    LLVMValueRef low = read_pieces(turn, first, lanes / 2, at);
    return emit_slice(e, low, read_pieces(turn, first + lanes / 2, lanes / 2, at), 0, lanes);
}

static void rows_to_columns(const Turn *turn, LLVMValueRef at) {
    LLVMValueRef vectors[WIDEST_PIECE];
    for (int i = 0; i < turn->width; i++)
        vectors[i] = read_pieces(turn, i, turn->lanes, at);
    turn_squares(turn, vectors);
    for (int i = 0; i < turn->width; i++)
        memory_write(turn->e, vectors[i], column_at(turn, at, i));
}

static void columns_to_rows(const Turn *turn, LLVMValueRef at) {
    Emitter *e = turn->e;
    LLVMValueRef vectors[WIDEST_PIECE];
    for (int i = 0; i < turn->width; i++)
        vectors[i] =
            memory_read(e, memory_type(e, turn->type, turn->lanes), column_at(turn, at, i));
    turn_squares(turn, vectors);
    for (int row = 0; row < turn->lanes; row++) {
        int within = row % turn->width;
        memory_write(e, emit_slice(e, vectors[within], NULL, row - within, turn->width),
                     piece_of_row(turn, row, at));
    }
}

static void turn_body(Turn turn, LLVMValueRef count, bool to_columns) {
    Emitter *e = turn.e;
    for (turn.width = WIDEST_PIECE; turn.width > 0; turn.width /= 2) {
        LLVMValueRef last = emit_add(e, count, emit_int(e, -turn.width));
        LLVMBasicBlockRef shorter = emit_when(e, emit_less(e, emit_int(e, -1), last));
        Loop pieces = emit_begin_loop(e, emit_variable(e, emit_int(e, 0)), count);
        (to_columns ? rows_to_columns : columns_to_rows)(&turn, emit_min(e, pieces.index, last));
        emit_end_loop(e, &pieces, emit_int(e, turn.width));
        emit_jump(e, e->function->exit, shorter);
    }
}

void emit_turn(Emitter *e, Type type, LLVMValueRef pointers, LLVMValueRef columns,
               LLVMValueRef count, bool to_columns) {
    int lanes = (int)LLVMGetVectorSize(LLVMTypeOf(pointers));
    const char *name =
        arena_printf(e->arena, "tile.to_%s.%s", to_columns ? "columns" : "rows", type_name(type));
    LLVMValueRef llvm = lanes_find_function(e->lanes, name);
    if (!llvm) {
        LLVMBasicBlockRef resume = LLVMGetInsertBlock(e->builder);
        Function function = {0};
        function_begin(e, &function, name, 1);
        llvm = function.llvm;
        lanes_add_attribute(e->lanes, llvm, LLVMAttributeFunctionIndex, "noinline", 0);
        turn_body((Turn){e, type, lanes, 0, LLVMGetParam(llvm, 0), LLVMGetParam(llvm, 1)},
                  LLVMGetParam(llvm, 2), to_columns);
        function_end(e);
        LLVMPositionBuilderAtEnd(e->builder, resume);
    }
    LLVMValueRef args[] = {emit_variable(e, pointers), columns, count};
    LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(llvm), llvm, args, 3, "");
}
