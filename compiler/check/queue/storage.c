// Gives buffers and queues their places on chip, one after another.
#include "compiler/check/queue/instructions.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static const char *const position_names[] = {"", "vecin", "vecout"};

static bool read_position(Checker *c, Name name, Storage *storage) {
    Spelling spelling = {.wanted = name.text};
    for (QueuePosition position = POSITION_VECIN; position <= POSITION_VECOUT; position++) {
        if (strcmp(name.text, position_names[position]) == 0)
            storage->position = position;
        spelling_offer(&spelling, position_names[position]);
    }
    if (storage->position == POSITION_NONE)
        fail(c, name.span, "a queue is 'vecin' or 'vecout', not '%s'%s", name.text,
             spelling_hint(c->context, &spelling));
    return storage->position != POSITION_NONE;
}

static bool read_options(Checker *c, const Stmt *stmt, Storage *storage, int *depth) {
    for (int i = 0; i < stmt->items.count; i++) {
        const Expr *option = stmt->items.items[i];
        const char *name = option->kind == EXPR_NAMED ? option->name.text : "";
        int *setting = strcmp(name, "buffers") == 0 ? &storage->count
                       : strcmp(name, "depth") == 0 ? depth
                                                    : NULL;
        int64_t number = 0;
        if (!setting || stmt->kind != STMT_QUEUE) {
            fail(c, option->span,
                 "only a queue has options, which are 'buffers = n' and 'depth = n'");
            return false;
        }
        if (!as_constant(c, eval(c, option->left), name, &number))
            return false;
        if (number < 1 || number > MAX_QUEUE_BUFFERS) {
            fail(c, option->span, "%s must be from 1 to %d", name, MAX_QUEUE_BUFFERS);
            return false;
        }
        *setting = (int)number;
    }
    return true;
}

static bool read_size(Checker *c, const Expr *type, Declared *declared, Storage *storage) {
    int64_t count = 0;
    if (!eval_declared(c, type, true, declared))
        return false;
    if (!declared->is_tensor || declared->type == TYPE_BOOL)
        fail(c, type->span, "on-chip storage holds numbers and has a shape, as in f32[256]");
    else if (type_is(declared->type, KIND_STORAGE))
        fail(c, type->span, "queues and buffers cannot hold %s; keep its bytes as u8",
             type_name(declared->type));
    else if (!ir_is_int(ir_element_count(c->b, &declared->shape), &count))
        fail(c, type->span, "the size of on-chip storage must be known at compile time");
    else if (count == 0 || count > INT32_MAX)
        fail(c, type->span, "on-chip storage cannot have %" PRId64 " elements", count);
    else
        storage->bytes = roundup(count * type_bytes(declared->type), NPU_BLOCK_BYTES);
    storage->type = declared->type;
    return storage->bytes > 0;
}

static int64_t end_of(const Storage *storage) {
    return storage->address + storage->count * storage->bytes;
}

static bool take_place(Checker *c, Storage *storage) {
    Kernel *kernel = c->b->kernel;
    int buffers = storage->count;
    int at_position = storage->count;
    for (int i = 0; i < kernel->storages.count; i++) {
        const Storage *earlier = kernel->storages.items[i];
        buffers += earlier->count;
        at_position += earlier->position == storage->position ? earlier->count : 0;
        storage->address = end_of(earlier);
    }
    if (buffers > MAX_STORAGES) {
        fail(c, storage->span, "a kernel may have at most %d on-chip buffers", MAX_STORAGES);
    } else if (storage->position != POSITION_NONE && at_position > MAX_QUEUE_BUFFERS) {
        fail(c, storage->span, "the %s queues have %d buffers in all, but there are only %d flags",
             position_names[storage->position], at_position, MAX_QUEUE_BUFFERS);
    } else {
        storage->index = kernel->storages.count;
        LIST_PUSH(c->arena, &kernel->storages, storage);
        return true;
    }
    return false;
}

Item declare_storage(Checker *c, const Stmt *stmt) {
    Storage *storage = ARENA_NEW(c->arena, Storage);
    *storage = (Storage){.name = stmt->target->name.text, .span = stmt->target->span, .count = 1};
    Declared declared;
    int depth = MAX_QUEUE_BUFFERS;
    if ((stmt->kind == STMT_QUEUE && !read_position(c, stmt->position, storage)) ||
        !read_size(c, stmt->type, &declared, storage) || !read_options(c, stmt, storage, &depth) ||
        !take_place(c, storage))
        return POISON;
    locate(c, storage->span);
    if (stmt->kind == STMT_QUEUE)
        return (Item){.kind = ITEM_QUEUE, .queue = queue_open(c, storage, &declared.shape, depth)};
    return place_item(c,
                      &(Place){.memory = ir_buffer(c->b, storage, &declared.shape, ir_int(c->b, 0)),
                               .shape = declared.shape,
                               .name = storage->name,
                               .writable = true});
}

// The advice shrinks the largest buffer, and all others in proportion.
static void check_fit(Checker *c) {
    const Kernel *kernel = c->b->kernel;
    const Storage *first_past = NULL;
    const Storage *largest = NULL;
    int64_t total = 0;
    for (int i = 0; i < kernel->storages.count; i++) {
        const Storage *storage = kernel->storages.items[i];
        total = end_of(storage);
        first_past = !first_past && total > USABLE_UB_BYTES ? storage : first_past;
        largest = !largest || storage->bytes > largest->bytes ? storage : largest;
    }
    if (!first_past)
        return;
    int64_t fitting =
        largest->bytes * USABLE_UB_BYTES / total / NPU_REPEAT_BYTES * NPU_REPEAT_BYTES;
    fail(c, first_past->span,
         "'%s' does not fit on chip: the kernel declares %" PRId64 " bytes, and an A2 core has %d; "
         "it would fit with %" PRId64 " elements in '%s' in place of %" PRId64
         ", and the other sizes in proportion",
         first_past->name, total, USABLE_UB_BYTES, fitting / type_bytes(largest->type),
         largest->name, largest->bytes / type_bytes(largest->type));
}

// Each core has its own storage, so a loop that uses it cannot be shared among them.
static void run_in_order(Checker *c, Block *block) {
    FOR_EACH_VALUE (value, block) {
        if (value->parallel && !c->b->kernel->per_block)
            warn_at(
                c, value->span,
                "a kernel with queues or buffers runs on one core, and this loop in order; mark "
                "the kernel `per_block` and share the work by block_idx");
        value->parallel = false;
        if (value->body)
            run_in_order(c, value->body);
        if (value->otherwise)
            run_in_order(c, value->otherwise);
    }
}

void finish_queue_level(Checker *c) {
    check_fit(c);
    run_in_order(c, c->b->kernel->body);
}

bool check_attributes(Checker *c, const Decl *decl) {
    Kernel *kernel = c->b->kernel;
    for (int i = 0; i < decl->attributes.count; i++) {
        Name name = decl->attributes.items[i];
        bool *mark = strcmp(name.text, "per_block") == 0     ? &kernel->per_block
                     : strcmp(name.text, "manual_sync") == 0 ? &kernel->manual_sync
                                                             : NULL;
        if (!mark) {
            Spelling spelling = {.wanted = name.text};
            spelling_offer(&spelling, "requires");
            spelling_offer(&spelling, "per_block");
            spelling_offer(&spelling, "manual_sync");
            fail(c, name.span, "expected 'requires', 'per_block', 'manual_sync' or '{', not '%s'%s",
                 name.text, spelling_hint(c->context, &spelling));
            return false;
        }
        if (c->frame->caller && !*mark) {
            fail(c, name.span, "only a kernel that is %s itself may call this", name.text);
            return false;
        }
        *mark = true;
    }
    return true;
}
