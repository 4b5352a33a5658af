// A statement stores an expression, or its reduction or scan, for each point of a domain.
//
// It never reads an element that it writes for another point, so its points can run in any order,
// but for those along a reduced or scanned axis and those of a scatter.
#ifndef TILEC_FUSION_STATEMENTS_STATEMENT_H
#define TILEC_FUSION_STATEMENTS_STATEMENT_H

#include "compiler/ir/build.h"

// A tensor, a user's local or a pinned value.
typedef struct {
    Value *memory; // null until it turns out to need some
    Type type;
    Shape shape;
    const char *name;
    Span span;
    int uses;         // by the refs of all statements
    bool *recomputed; // of a value pinned only for sharing: set to ask for a plan without it
} Place;

typedef struct {
    Place *place;          // null if the one index is itself the value
    Access access;         // from the domain; offsets are scalars
    int gathers[MAX_RANK]; // for each axis, a node to add to the index, or 0
    unsigned spills;       // axes whose index runs on into the rows that follow, and those rows'
} Ref;

typedef enum {
    NODE_SCALAR,
    NODE_REF,
    NODE_OPERATION, // a map or a bound
} NodeKind;

typedef struct {
    NodeKind kind;
    const Value *operation; // in the old kernel
    int args[3];
    Value *scalar;
    int ref;
} Node;

typedef struct Factors Factors;

typedef struct {
    Shape domain;
    const Node *nodes; // operands first; node 0 is not used
    int node_count;
    int result;
    Ref *refs; // the first is the destination
    int ref_count;
    Op combine;
    unsigned reduced; // axes of the domain
    unsigned scanned;
    bool accumulates;       // combines with what the destination holds
    const Factors *factors; // of a matrix product, whose domain is [..., M, N, K]
    Span span;
} Statement;

// The operands by themselves, over [..., M, K] and [..., K, N], with no destination.
struct Factors {
    Statement left;
    Statement right;
    Type type;
};

typedef LIST(Statement) StatementList;

Place *place_new(Builder *b, const char *name, Type type, const Shape *shape);
// Gives it memory in the present block, unless it has some.
void place_declare(Builder *b, Place *place);
Ref ref_whole(Builder *b, Place *place);

// How many elements further on the next point along an axis lies; null if it does not move.
Value *ref_stride(Builder *b, const Ref *ref, int along);
bool ref_gathers(const Ref *ref);

Statement statement_fill(Builder *b, const Shape *domain, Ref destination, Value *scalar);
Statement statement_copy(Builder *b, const Shape *domain, Ref destination, Ref source);
// Cost of one point, in the units of ops.def.
int statement_cost(const Statement *statement);

// Each of these returns a statement with refs of its own.
Statement statement_retarget(Builder *b, const Statement *statement, Ref destination);
// The points at one index of an axis, which goes away.
Statement statement_fix(Builder *b, const Statement *statement, int axis, Value *index);
// The points in [begin, begin + size) of an axis.
Statement statement_strip(Builder *b, const Statement *statement, int axis, Value *begin,
                          Value *size);
Statement statement_move_last(Builder *b, const Statement *statement, int axis);
// Makes one axis of the last two, if every ref walks through them as through one.
bool statement_merge_last(Builder *b, const Statement *statement, Statement *merged);

// The same points in a domain with other axes too. Axis n becomes `targets[n]`, or goes if that
// is -1 and its extent is 1.
Statement statement_embed(Builder *b, const Statement *statement, const Shape *domain,
                          const int *targets);
// Of rank 2, with its axes exchanged.
Statement statement_swap(Builder *b, const Statement *statement);
Statement statement_cast(Builder *b, const Statement *statement, Type from, Type to);
// `x`, storing `op` of the two values. They have one domain and this type.
Statement statement_combine(Builder *b, Op op, Type type, const Statement *x, const Statement *y);

#endif
