// A cat takes the parts of a cat among its own, and a split those of a piece that is split again.
#include "compiler/graph/rewrites/each_value.h"

static bool has_one_user(const Pass *pass, const Value *value) {
    return pass->usages[value->id].users.count == 1;
}

static bool collapse_cat(Pass *pass, const Value *cat) {
    Value *parts[MAX_ARGS];
    int count = 0;
    for (int i = 0; i < cat->arg_count; i++) {
        Value *part = rewrite_value(pass->rewriter, cat->args[i]);
        bool is_inner = part->op == OP_CAT && part->slot == cat->slot;
        bool fits = count + part->arg_count + (cat->arg_count - 1 - i) <= MAX_ARGS;
        if (is_inner && fits && has_one_user(pass, cat->args[i])) {
            for (int inner = 0; inner < part->arg_count; inner++)
                parts[count++] = part->args[inner];
            continue;
        }
        parts[count++] = part;
        if (is_inner && fits)
            note_declined(pass->pipeline, part->span, "this cat has other uses than the next one");
    }
    if (count == cat->arg_count)
        return false;
    replace_value(pass, cat, ir_cat(pass->b, parts, count, cat->slot));
    note_fired(pass->pipeline, cat->span, "a tree of cats becomes one of %d parts", count);
    return true;
}

// The inner pieces take the outer one's place, so that all stay in order.
static bool collapse_piece(Pass *pass, const Value *piece) {
    const Value *inner = has_one_user(pass, piece) ? pass->usages[piece->id].users.items[0] : NULL;
    if (!inner || inner->op != OP_SPLIT || inner->slot != piece->slot)
        return false;
    const ValueList *pieces = &pass->usages[inner->id].users;
    for (int i = 0; i < pieces->count; i++)
        if (!pass->usages[pieces->items[i]->args[1]->id].is_plain_scalar ||
            !pass->usages[pieces->items[i]->shape.dims[piece->slot]->id].is_plain_scalar)
            return false;
    Value *outer = rewrite_copy(pass->rewriter, piece);
    for (int i = 0; i < pieces->count; i++) {
        const Value *part = pieces->items[i];
        Value *begin = ir_add(pass->b, outer->args[1], copy_early(pass, part->args[1]));
        Value *size = copy_early(pass, part->shape.dims[piece->slot]);
        replace_value(pass, part, ir_piece(pass->b, outer->args[0], begin, size));
    }
    note_fired(pass->pipeline, inner->span, "a split of a split becomes one");
    return true;
}

static bool visit(Pass *pass, const Value *value) {
    return value->op == OP_CAT ? collapse_cat(pass, value)
                               : value->op == OP_PIECE && collapse_piece(pass, value);
}

const Kernel *collapse_joins(Pipeline *pipeline, const Kernel *graph) {
    return rewrite_each_value(&(Pass){pipeline, .visit = visit}, graph);
}
