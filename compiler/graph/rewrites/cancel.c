// A cat of a split's pieces, all of them and in order, is what was split. A piece of a cat that is
// just one of its parts is that part.
#include "compiler/graph/rewrites/each_value.h"

static bool cancel_cat(Pass *pass, const Value *cat) {
    const Value *split = cat->args[0]->op == OP_PIECE ? cat->args[0]->args[0] : NULL;
    for (int i = 0; i < cat->arg_count && split; i++)
        if (cat->args[i]->op != OP_PIECE || cat->args[i]->args[0] != split)
            return false;
    if (!split)
        return false;
    ValueList pieces = all_pieces(pass, split);
    const char *reason = split->slot != cat->slot         ? "along another axis"
                         : pieces.count != cat->arg_count ? "but not each of them once"
                                                          : NULL;
    for (int i = 0; i < pieces.count && !reason; i++)
        reason = pieces.items[i] == cat->args[i] ? NULL : "in another order";
    if (reason) {
        note_declined(pass->pipeline, cat->span, "this joins a split's pieces %s", reason);
        return false;
    }
    replace_value(pass, cat, rewrite_value(pass->rewriter, split->args[0]));
    note_fired(pass->pipeline, cat->span, "this cat undoes a split");
    return true;
}

static bool cancel_piece(Pass *pass, const Value *piece) {
    const Value *cat = rewrite_value(pass->rewriter, piece->args[0])->args[0];
    if (cat->op != OP_CAT || cat->slot != piece->slot)
        return false;
    Value *begin = ir_int(pass->b, 0);
    for (int i = 0; i < cat->arg_count; i++) {
        Value *size = cat->args[i]->shape.dims[cat->slot];
        if (begin == rewrite_value(pass->rewriter, piece->args[1]) &&
            size == rewrite_value(pass->rewriter, piece->shape.dims[cat->slot])) {
            replace_value(pass, piece, cat->args[i]);
            note_fired(pass->pipeline, piece->span, "this split undoes a cat");
            return true;
        }
        begin = ir_add(pass->b, begin, size);
    }
    note_declined(pass->pipeline, piece->span, "this splits a cat elsewhere than at its seams");
    return false;
}

static bool visit(Pass *pass, const Value *value) {
    return value->op == OP_CAT ? cancel_cat(pass, value)
                               : value->op == OP_PIECE && cancel_piece(pass, value);
}

const Kernel *cancel_joins(Pipeline *pipeline, const Kernel *graph) {
    return rewrite_each_value(&(Pass){pipeline, .visit = visit}, graph);
}
