#include "compiler/host/loops/memory.h"

#include "compiler/fusion/statements/layout.h"

Step step_partial(Emitter *e, int lanes, LLVMValueRef at, LLVMValueRef count, bool is_last) {
    LLVMValueRef limit =
        lanes_splat(e->lanes, LLVMBuildTrunc(e->builder, count, e->i32, ""), lanes);
    return (Step){lanes,   at,   count, emit_less(e, emit_lane_numbers(e->i32, lanes), limit),
                  is_last, false};
}

LLVMValueRef memory_stride(Emitter *e, const Value *memory, int axis) {
    LLVMValueRef stride = emit_int(e, 1);
    for (int later = axis + 1; later < memory->shape.rank; later++)
        stride = emit_mul(e, emit_plain(e, memory->shape.dims[later]), stride);
    return stride ? stride : emit_int(e, 0);
}

Address address_of_memory(Emitter *e, const Value *access) {
    const Value *memory = access->args[0];
    return (Address){.access = access,
                     .bytes = type_bytes(memory->type),
                     .base = emit_value(e, memory),
                     .nibble = ir_is_packed(memory) ? emit_int(e, 0) : NULL};
}

Address address_of(Emitter *e, const Value *access) {
    const Value *memory = access->args[0];
    Address address = address_of_memory(e, access);
    LLVMValueRef offset = NULL;
    for (int axis = 0; axis < memory->shape.rank; axis++) {
        const Index *index = &access->access->at[axis];
        LLVMValueRef stride = memory_stride(e, memory, axis);
        if (index->offset->shape.rank == 0)
            offset = emit_add(e, offset, emit_mul(e, emit_plain(e, index->offset), stride));
        for (int along = 0; along < access->shape.rank; along++)
            address.strides[along] = emit_add(
                e, address.strides[along], emit_mul(e, emit_plain(e, index->steps[along]), stride));
    }
    address_advance(e, &address, offset);
    return address;
}

void address_advance(Emitter *e, Address *address, LLVMValueRef elements) {
    if (address->nibble)
        address->nibble = emit_add(e, address->nibble, elements);
    else
        address->base =
            emit_offset(e, address->base, emit_mul(e, elements, emit_int(e, address->bytes)));
}

void address_scatter(Emitter *e, Address *address, LLVMValueRef indices, LLVMValueRef stride) {
    int lanes = (int)LLVMGetVectorSize(LLVMTypeOf(indices));
    LLVMValueRef apart = lanes_splat(e->lanes, stride ? stride : emit_int(e, 0), lanes);
    address->scattered =
        emit_add(e, address->scattered, LLVMBuildMul(e->builder, indices, apart, ""));
}

LLVMValueRef memory_wants_streaming(Emitter *e, const Value *memory) {
    if (memory->op != OP_TENSOR || e->emitted[memory->id].is_loaded || ir_is_packed(memory))
        return NULL;
    LLVMValueRef bytes =
        emit_mul(e, memory_stride(e, memory, -1), emit_int(e, type_bytes(memory->type)));
    if (!bytes)
        return NULL;
    LLVMValueRef limit =
        emit_offset(e, e->function->context, emit_int(e, offsetof(tile_context, streaming_bytes)));
    return emit_less(e, LLVMBuildLoad2(e->builder, e->i64, limit, ""), bytes);
}

LLVMValueRef address_is_aligned(Emitter *e, LLVMValueRef pointer, int bytes) {
    LLVMValueRef number = LLVMBuildPtrToInt(e->builder, pointer, e->i64, "");
    return LLVMBuildIsNull(e->builder, LLVMBuildAnd(e->builder, number, emit_int(e, bytes - 1), ""),
                           "");
}

LLVMTypeRef memory_type(const Emitter *e, Type type, int lanes) {
    return LLVMVectorType(type == TYPE_BOOL ? e->i8 : lanes_element_type(e->lanes, type),
                          (unsigned)lanes);
}

LLVMValueRef memory_read(Emitter *e, LLVMTypeRef type, LLVMValueRef pointer) {
    // A single lane is read as a plain scalar, so that a `var` becomes an ordinary register.
    bool single = LLVMGetVectorSize(type) == 1;
    LLVMValueRef load =
        LLVMBuildLoad2(e->builder, single ? LLVMGetElementType(type) : type, pointer, "");
    LLVMSetAlignment(load, 1);
    return single ? lanes_splat(e->lanes, load, 1) : load;
}

LLVMValueRef memory_write(Emitter *e, LLVMValueRef value, LLVMValueRef pointer) {
    if (LLVMGetVectorSize(LLVMTypeOf(value)) == 1)
        value = emit_lane(e, value, 0);
    LLVMValueRef store = LLVMBuildStore(e->builder, value, pointer);
    LLVMSetAlignment(store, 1);
    return store;
}

static void bypass_caches(Emitter *e, LLVMValueRef store, int alignment) {
    LLVMSetAlignment(store, (unsigned)alignment);
    LLVMContextRef llvm = e->lanes->llvm;
    LLVMMetadataRef one = LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false));
    LLVMSetMetadata(store, LLVMGetMDKindIDInContext(llvm, "nontemporal", 11),
                    LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, &one, 1)));
    e->function->streams = true;
}

// The distance between neighbouring lanes if it is a constant, else -1.
static int64_t lane_stride(const Address *address, const Step *step) {
    if (address->scattered)
        return -1;
    if (step->lanes == 1 && !step->mask)
        return 1;
    LLVMValueRef stride = address->strides[0];
    return stride && LLVMIsAConstantInt(stride) ? LLVMConstIntGetSExtValue(stride) : -1;
}

static LLVMValueRef first_lane(Emitter *e, const Address *address, const Step *step) {
    return emit_offset(
        e, address->base,
        emit_mul(e, step->at, emit_mul(e, address->strides[0], emit_int(e, address->bytes))));
}

LLVMValueRef memory_lane_offsets(Emitter *e, const Address *address, const Step *step) {
    LLVMValueRef stride = address->strides[0] ? address->strides[0] : emit_int(e, 0);
    LLVMValueRef offsets = LLVMBuildMul(e->builder, emit_lane_numbers(e->i64, step->lanes),
                                        lanes_splat(e->lanes, stride, step->lanes), "");
    return emit_add(e, offsets, address->scattered);
}

LLVMValueRef memory_lane_pointers(Emitter *e, const Address *address, const Step *step) {
    const Value *memory = address->access->args[0];
    LLVMValueRef offsets = memory_lane_offsets(e, address, step);
    return LLVMBuildGEP2(e->builder, LLVMGetElementType(memory_type(e, memory->type, 1)),
                         first_lane(e, address, step), &offsets, 1, "");
}

static LLVMValueRef step_mask(const Emitter *e, const Step *step) {
    return step->mask ? step->mask
                      : LLVMConstAllOnes(LLVMVectorType(LLVMInt1TypeInContext(e->lanes->llvm),
                                                        (unsigned)step->lanes));
}

LLVMValueRef memory_gather(Emitter *e, LLVMTypeRef type, LLVMValueRef pointers, int element_bytes,
                           const Step *step) {
    LLVMValueRef args[] = {pointers, LLVMConstInt(e->i32, (uint64_t)element_bytes, false),
                           step_mask(e, step), LLVMConstNull(type)};
    return lanes_intrinsic(e->lanes, "llvm.masked.gather",
                           (LLVMTypeRef[]){type, LLVMTypeOf(pointers)}, 2, args, 4);
}

// Reads the span from the first lane to the last in whole vectors, the last one moved back so that
// it ends there, and picks the lanes out of them.
static LLVMValueRef read_interleaved(Emitter *e, LLVMTypeRef type, const Address *address,
                                     const Step *step, int stride) {
    int lanes = step->lanes;
    LLVMValueRef pointer = first_lane(e, address, step);
    LLVMValueRef result = LLVMConstNull(type);
    for (int part = 0; part < stride; part++) {
        int latest = (lanes - 1) * (stride - 1);
        int start = part * lanes < latest ? part * lanes : latest;
        int picks[MOST_LANES];
        for (int lane = 0; lane < lanes; lane++) {
            int within = lane * stride - start;
            picks[lane] = within >= 0 && within < lanes ? lanes + within : lane;
        }
        LLVMValueRef from = emit_offset(e, pointer, emit_int(e, (int64_t)start * address->bytes));
        result = emit_shuffle(e, result, memory_read(e, type, from), picks, lanes);
    }
    return result;
}

static LLVMValueRef read_lanes(Emitter *e, const Address *address, const Step *step) {
    const Value *memory = address->access->args[0];
    LLVMTypeRef type = memory_type(e, memory->type, step->lanes);
    int64_t stride = lane_stride(address, step);
    if (stride == 1 && !step->mask)
        return memory_read(e, type, first_lane(e, address, step));
    if (stride == 1 && step->count && memory->op == OP_LOCAL) // the slack may never have been set
        return LLVMBuildFreeze(e->builder, memory_read(e, type, first_lane(e, address, step)), "");
    if (stride == 1)
        return tail_read(e, type, address->bytes, first_lane(e, address, step), step);
    if (stride > 1 && stride <= LARGEST_SHUFFLED_STRIDE && !step->mask)
        return read_interleaved(e, type, address, step, (int)stride);
    return memory_gather(e, type, memory_lane_pointers(e, address, step), address->bytes, step);
}

LLVMValueRef memory_load(Emitter *e, const Address *address, const Step *step) {
    LLVMValueRef loaded = (address->nibble ? nibbles_load : read_lanes)(e, address, step);
    bool is_bool = address->access->args[0]->type == TYPE_BOOL; // the access may be a store
    return is_bool ? LLVMBuildIsNotNull(e->builder, loaded, "") : loaded;
}

// Whether what follows the stored elements is a local's slack.
static bool ends_in_slack(const Value *store) {
    const Value *memory = store->args[0];
    return memory->op == OP_LOCAL && shape_equal(&memory->shape, &store->shape);
}

void memory_write_whole(Emitter *e, const Address *address, LLVMValueRef value,
                        LLVMValueRef pointer) {
    if (!address->streaming) {
        memory_write(e, value, pointer);
        return;
    }
    LLVMBasicBlockRef cached = emit_when(e, address->streaming);
    LLVMBasicBlockRef done = emit_new_block(e);
    bypass_caches(e, memory_write(e, value, pointer), address->alignment);
    // Or LLVM would merge the two stores into a plain one.
    LLVMTypeRef nothing = LLVMFunctionType(LLVMVoidTypeInContext(e->lanes->llvm), NULL, 0, false);
    LLVMBuildCall2(
        e->builder, nothing,
        LLVMGetInlineAsm(nothing, "", 0, "", 0, true, false, LLVMInlineAsmDialectATT, false), NULL,
        0, "");
    emit_jump(e, done, cached);
    memory_write(e, value, pointer);
    emit_jump(e, done, done);
}

static void write_interleaved(Emitter *e, const Address *address, const Step *step,
                              LLVMValueRef value, int stride) {
    for (int part = 0; part < stride; part++) {
        int picks[MOST_LANES];
        for (int lane = 0; lane < step->lanes; lane++) {
            int element = part * step->lanes + lane;
            picks[lane] = element % stride ? step->lanes : element / stride;
        }
        Step spread = {.lanes = step->lanes,
                       .mask = emit_shuffle(e, step_mask(e, step), NULL, picks, step->lanes)};
        LLVMValueRef to = emit_offset(e, first_lane(e, address, step),
                                      emit_int(e, (int64_t)part * step->lanes * address->bytes));
        tail_write(e, emit_shuffle(e, value, NULL, picks, step->lanes), address->bytes, to,
                   &spread);
    }
}

void memory_store(Emitter *e, const Address *address, const Step *step, LLVMValueRef value) {
    const Value *store = address->access;
    if (store->args[0]->type == TYPE_BOOL)
        value = LLVMBuildZExt(e->builder, value, memory_type(e, TYPE_BOOL, step->lanes), "");
    int64_t stride = lane_stride(address, step);
    if (address->nibble) {
        nibbles_store(e, address, step, value);
    } else if (stride == 1 && !step->mask) {
        memory_write_whole(e, address, value, first_lane(e, address, step));
    } else if (stride == 1 && step->is_last && ends_in_slack(store)) {
        memory_write(e, value, first_lane(e, address, step));
    } else if (stride == 1) {
        tail_write(e, value, address->bytes, first_lane(e, address, step), step);
    } else if (stride > 1 && stride <= LARGEST_SHUFFLED_STRIDE && e->lanes->cpu.has_avx512) {
        write_interleaved(e, address, step, value, (int)stride);
    } else {
        LLVMValueRef pointers = memory_lane_pointers(e, address, step);
        LLVMValueRef args[] = {value, pointers,
                               LLVMConstInt(e->i32, (uint64_t)address->bytes, false),
                               step_mask(e, step)};
        lanes_intrinsic(e->lanes, "llvm.masked.scatter",
                        (LLVMTypeRef[]){LLVMTypeOf(value), LLVMTypeOf(pointers)}, 2, args, 4);
    }
}
