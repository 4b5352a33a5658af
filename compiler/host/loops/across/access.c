// Loads and stores with an iteration in each lane. A local of the loop holds a vector for each of
// its elements. Short rows in other memory pass through a buffer of the same form.
#include "compiler/host/loops/across/lanes.h"
#include "compiler/ir/linear.h"

LLVMValueRef across_widen(const Across *across, const Value *value) {
    Emitter *e = across->e;
    return across_varies(e, across->loop, value)
               ? emit_value(e, value)
               : lanes_splat(e->lanes, emit_plain(e, value), across->step.lanes);
}

// From the terms, so that the index's vector is not needed.
static LLVMValueRef first_lane_of(Emitter *e, const Value *index) {
    Linear form = linear_of(index);
    LLVMValueRef sum = emit_int(e, form.constant);
    for (int i = 0; i < form.count; i++) {
        const Value *atom = form.terms[i].atom;
        sum = emit_add(e, sum, emit_mul(e, emit_plain(e, atom), emit_int(e, form.terms[i].factor)));
    }
    return sum;
}

// Here an Address's first stride is the one from lane to lane.
static Address lane_address(const Across *across, const Value *access, LLVMValueRef at) {
    Emitter *e = across->e;
    const Value *memory = access->args[0];
    bool is_own = across_varies(e, across->loop, memory);
    Address address = address_of_memory(e, access);
    address.strides[0] = is_own ? emit_int(e, 1) : NULL;
    LLVMValueRef offset = NULL;
    for (int axis = 0; axis < memory->shape.rank; axis++) {
        const Index *index = &access->access->at[axis];
        LLVMValueRef stride = emit_mul(e, memory_stride(e, memory, axis),
                                       emit_int(e, is_own ? across->step.lanes : 1));
        LLVMValueRef position = emit_mul(e, at, emit_plain(e, index->steps[0]));
        int64_t factor = 0;
        if (!across_varies(e, across->loop, index->offset)) {
            position = emit_add(e, position, emit_plain(e, index->offset));
        } else if (across_is_affine(e, across->loop, index->offset, &factor)) {
            position = emit_add(e, position, first_lane_of(e, index->offset));
            LLVMValueRef apart =
                emit_mul(e, emit_plain(e, across->loop->args[2]), emit_int(e, factor));
            address.strides[0] = emit_add(e, address.strides[0], emit_mul(e, apart, stride));
        } else {
            address_scatter(e, &address, emit_value(e, index->offset), stride);
        }
        offset = emit_add(e, offset, emit_mul(e, position, stride));
    }
    address_advance(e, &address, offset);
    return address;
}

static Address column_address(const Across *across, const Value *access, LLVMValueRef at) {
    Emitter *e = across->e;
    int bytes = type_bytes(access->args[0]->type);
    LLVMValueRef offset = emit_mul(e, at, emit_int(e, (int64_t)across->step.lanes * bytes));
    return (Address){.access = access,
                     .bytes = bytes,
                     .base = emit_offset(e, e->emitted[access->id].columns, offset),
                     .strides = {emit_int(e, 1)}};
}

static bool is_whole_vector(const Across *across, const Address *address) {
    return across_varies(across->e, across->loop, address->access->args[0]) &&
           !address->scattered && address->strides[0] == emit_int(across->e, 1);
}

LLVMValueRef across_load(const Across *across, const Value *load, LLVMValueRef at) {
    Emitter *e = across->e;
    bool is_turned = across_needs_turn(e, across->loop, load);
    Address address = (is_turned ? column_address : lane_address)(across, load, at);
    Step step = across->step;
    if (!across_varies(e, across->loop, load))
        step = (Step){.lanes = 1};
    else if (is_turned || is_whole_vector(across, &address))
        step = (Step){.lanes = step.lanes};
    return memory_load(e, &address, &step);
}

void across_store(const Across *across, const Value *store, LLVMValueRef at) {
    Emitter *e = across->e;
    bool is_turned = across_needs_turn(e, across->loop, store);
    Address address = (is_turned ? column_address : lane_address)(across, store, at);
    LLVMValueRef value = across_widen(across, store->args[1]);
    Step step = across->step;
    if (is_turned || is_whole_vector(across, &address)) {
        step = (Step){.lanes = step.lanes};
        // Lanes that were off where the local was declared never read it.
        if (!is_turned && across->step.mask != e->emitted[store->args[0]->id].mask)
            value = LLVMBuildSelect(e->builder, across->step.mask, value,
                                    memory_load(e, &address, &step), "");
    }
    memory_store(e, &address, &step, value);
}

// A lane that is off gets a spare row, which spares the copy any test.
static void turn_rows(const Across *across, const Value *access, bool to_columns) {
    Emitter *e = across->e;
    Address address = lane_address(across, access, NULL);
    LLVMValueRef pointers = memory_lane_pointers(e, &address, &across->step);
    LLVMTypeRef row = LLVMArrayType2(e->i64, SHORT_ROW);
    LLVMValueRef spare = emit_stack(e, row, NULL);
    pointers = LLVMBuildSelect(e->builder, across->step.mask, pointers,
                               lanes_splat(e->lanes, spare, across->step.lanes), "");
    emit_turn(e, access->args[0]->type, pointers, e->emitted[access->id].columns,
              emit_plain(e, access->shape.dims[0]), to_columns);
}

static const Value *turned_before(const Across *across, const Value *load) {
    const Value *memory = load->args[0];
    if (load->op != OP_LOAD || !ir_is_read_only(across->e->kernel, memory))
        return NULL;
    for (int i = 0; i < across->turned.count; i++) {
        const Value *earlier = across->turned.items[i];
        if (earlier->args[0] == memory && shape_equal(&earlier->shape, &load->shape) &&
            access_equal(earlier->access, load->access))
            return earlier;
    }
    return NULL;
}

void across_begin_row(Across *across, const Value *access) {
    Emitter *e = across->e;
    const Value *earlier = turned_before(across, access);
    LLVMTypeRef column = memory_type(e, access->args[0]->type, across->step.lanes);
    e->emitted[access->id].columns = earlier
                                         ? e->emitted[earlier->id].columns
                                         : emit_stack(e, LLVMArrayType2(column, SHORT_ROW), NULL);
    if (access->op == OP_LOAD && !earlier) {
        turn_rows(across, access, true);
        LIST_PUSH(e->arena, &across->turned, (Value *)access);
    }
}

void across_end_row(const Across *across, const Value *access) {
    if (access->op == OP_STORE)
        turn_rows(across, access, false);
}
