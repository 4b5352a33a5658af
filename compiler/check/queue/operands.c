// Addresses and numbers as an instruction takes them.
#include "compiler/check/queue/instructions.h"
#include "compiler/ir/prove.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

// Null if the place is no plain slice.
static Value *first_element(Checker *c, const Place *place) {
    Value *offset = ir_int(c->b, 0);
    for (int axis = 0; place->access && axis < place->access->rank; axis++) {
        const Index *index = &place->access->at[axis];
        for (int along = 0; along < MAX_RANK; along++)
            if (index->offset->shape.rank > 0 ||
                (index->steps[along] && !ir_is(index->steps[along], 1)))
                return NULL;
        offset = ir_add(c->b, ir_mul(c->b, offset, place->memory->shape.dims[axis]), index->offset);
    }
    return offset;
}

bool as_site(Checker *c, const Call *call, const char *parameter, Site *site) {
    Item item = call_argument(call, parameter);
    const Place *place = item.kind == ITEM_PLACE ? item.place : NULL;
    *site = (Site){0};
    if (!place || place->memory->op == OP_LOCAL)
        fail(c, item.span, "'%s' of %s is an address in a buffer or tensor, not the value %s",
             parameter, call->builtin->name, describe(c, item));
    else if (strcmp(parameter, "dst") == 0 && !place->writable)
        fail(c, item.span, "'%s' is read-only; declare the parameter `out` or `inout`",
             place->name);
    else if (!first_element(c, place))
        fail(c, item.span, "an address has no step or gather; write it as in x[offset:]");
    else if (check_held(c, item.span, place))
        *site = (Site){place->memory, first_element(c, place)};
    return site->memory != NULL;
}

Value *as_operand(Checker *c, const Call *call, const char *parameter, int64_t low, int64_t high,
                  Value *otherwise) {
    Item item = call_argument(call, parameter);
    if (item.kind == ITEM_NONE)
        return otherwise;
    Value *number = as_index(c, item, parameter);
    if (!number)
        return NULL;
    Message message = {arena_printf(c->arena, "%s must be from %" PRId64 " to %" PRId64 ", not %%d",
                                    parameter, low, high),
                       {number},
                       1};
    Value *fits =
        both(c, at_most(c, ir_int(c->b, low), number), at_most(c, number, ir_int(c->b, high)));
    return demand(c, item.span, fits, &message) ? ir_max(c->b, number, ir_int(c->b, low)) : NULL;
}

void warn_of_dropped(Checker *c, const Call *call, const Value *count, int unit,
                     const char *advice) {
    int64_t number = 0;
    if (ir_is_int(count, &number) && number % unit != 0)
        warn_at(c, call_argument(call, "count").span,
                arena_printf(c->arena,
                             "%s takes %d elements at a time, so it drops the last %" PRId64
                             " of %" PRId64 "%s",
                             call->builtin->name, unit, number % unit, number, advice));
}

// In elements.
static int alignment_of(const Intrinsic *intrinsic, int site) {
    int block = elements_in_block(intrinsic->sites[site].memory->type);
    if (site == SITE_SRC1 && intrinsic->opcode.op == NPU_VGATHER)
        return 1;
    if (site != SITE_DST || !intrinsic_reduces(intrinsic->opcode.op))
        return block;
    ReductionGroup group = intrinsic_group(intrinsic);
    return MIN(block, intrinsic_lanes(intrinsic) / group.lanes * group.width);
}

static bool check_alignment(Checker *c, Item item, const Site *site, int unit) {
    if (prove_multiple(c->b->kernel, site->offset, unit))
        return true;
    Message message = {arena_printf(c->arena,
                                    "this address is element %%d of '%s', but on chip it must be a "
                                    "multiple of %d elements",
                                    item.place->name, unit),
                       {site->offset},
                       1};
    Value *rest = ir_binary(c->b, OP_MOD, site->offset, ir_int(c->b, unit));
    return demand(c, item.span, ir_binary(c->b, OP_EQ, rest, ir_int(c->b, 0)), &message);
}

static Value *stays_within(Checker *c, const Site *site, Value *reach, Value *size) {
    Value *zero = ir_int(c->b, 0);
    Value *inside = both(c, at_most(c, zero, site->offset),
                         at_most(c, reach, ir_sub(c->b, size, site->offset)));
    return either(c, inside, at_most(c, reach, zero));
}

static bool check_reach(Checker *c, const Call *call, Item item, const Site *site, Value *reach) {
    const Value *memory = site->memory;
    const Storage *storage = memory->storage;
    int bytes = type_bytes(memory->type);
    Value *size =
        storage ? ir_int(c->b, storage->bytes / bytes) : ir_element_count(c->b, &memory->shape);
    Message message = {
        arena_printf(c->arena, "%s reaches %%d elements from element %%d of '%s', which has %%d",
                     call->builtin->name, item.place->name),
        {reach, site->offset, size},
        3};
    Value *inside = stays_within(c, site, reach, size);
    if (!storage || ir_is(inside, 1))
        return demand(c, item.span, inside, &message);
    int64_t room = NPU_UB_BYTES - storage->address - (storage->count - 1) * storage->bytes;
    Value *on_chip = stays_within(c, site, reach, ir_int(c->b, room / bytes));
    if (ir_is(inside, 0) && !ir_is(on_chip, 0))
        warn_at(c, item.span, arena_printf(c->arena, "overrun: %s", message_spelled(c, &message)));
    message.text = arena_printf(c->arena, "%s, and so leaves on-chip memory", message.text);
    return demand(c, item.span, on_chip, &message);
}

Item issue(Checker *c, const Call *call, const Intrinsic *intrinsic, const char *const *names) {
    bool fine = true;
    for (int i = 0; i < SITE_COUNT; i++) {
        const Site *site = &intrinsic->sites[i];
        if (!site->memory)
            continue;
        Item item = call_argument(call, names[i]);
        Value *reach = intrinsic_reach(c->b, intrinsic, i);
        fine &= (!site->memory->storage ||
                 check_alignment(c, item, site, alignment_of(intrinsic, i))) &&
                (!reach || check_reach(c, call, item, site, reach));
    }
    if (!fine)
        return POISON;
    ir_intrinsic(c->b, intrinsic);
    return VOID_ITEM;
}
