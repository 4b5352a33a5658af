// What the stages of tiling share.
//
// Tile values are not copied where they stand: they wait until a store needs them (tiling.c). A run
// of stores then becomes a group, a graph of single elements over named axes (graph.c). A
// plan gives each axis a tile size and a place among the loops (plan.c), and the group is
// emitted as those loops (emit.c). "Old" values are the input kernel's.
#ifndef TILEC_TILING_TILER_H
#define TILEC_TILING_TILER_H

#include "compiler/ir/rewrite.h"
#include "compiler/tiling/tiling.h"

enum {
    MAX_AXES = 24,
    MAX_PLANS = 9,
    ROW_ALIGNMENT = 32,     // elements: a whole number of the chip's blocks in every type
    CORE_GRAIN = 1024,      // elements: less is not worth a trip of its own on another core
    REDUCTION_GRAIN = 2048, // the same where a trip has a reduction to start
    OVERLAPPED_TRIPS = 4, // that a core should have: its first load and last store overlap nothing
};

// Where an old value stands in program order.
typedef struct {
    int position;
    int end;         // of the last instruction inside it
    int last_use;    // a use in a loop that the value is outside lasts to the loop's end
    int chain;       // the longest run of waiting values that ends in it
    bool used_whole; // by something other than a view
} Lifetime;

typedef struct {
    Context *context;
    const TilingOptions *options;
    Rewriter *rewriter;
    Builder *builder;
    Lifetime *lifetimes; // by old id
    ValueList stores;    // all the old ones and the device steps, in program order
    ValueList waiting;   // old values that have not been computed and may yet be needed
    const Value *tile_shape;
    struct Visit *visits; // by old id
    int visit_count;
    bool refused;
} Tiler;

// Whether it may write memory, though it is no STORE.
static inline bool is_device_step(const Value *old) {
    return old->op == OP_QUEUE || old->op == OP_INTRINSIC || old->op == OP_GEMM;
}

// A set of axes, a bit for each.
typedef uint32_t Axes;

static inline Axes axis_bit(int axis) {
    return (Axes)1 << axis;
}

static inline int first_axis(Axes axes) {
    return __builtin_ctz(axes);
}

#define FOR_EACH_AXIS(axis, axes)                                                                  \
    for (int axis = 0; (axis) < MAX_AXES; (axis)++)                                                \
        if ((axes)&axis_bit(axis))

typedef struct Node Node;

// offset + computed + the sum of steps[a] * (the position along axis a). Null terms are absent.
typedef struct {
    Value *offset;
    Node *computed;
    Value *steps[MAX_AXES];
} Subscript;

// Which element of a tile or memory is meant. Equal positions are one pointer.
typedef struct {
    int64_t rank;
    Subscript at[MAX_RANK];
} Position;

// One element of a value, as a function of the positions along `axes`.
//
//   CONST    the scalar `value`               IOTA    the position along the one axis
//   a map    of `args`                        BOUND   of args[0], within the extent `value`
//   LOAD     memory `value` at `position`     VIEW    the tile `value` at `position`
//   REDUCE, ARG_REDUCE  of args[0] over `inner`, which hides any outer meaning of those axes
//   SCAN     of args[0] along `inner`
//   STORE    args[0] to memory `value` at `position`; with no memory, it is a tile to keep
struct Node {
    Op op;
    Op combine;
    Type type;
    Rounding rounding;
    Value *value;
    Node *args[3];
    const Position *position;
    Axes inner;
    Axes axes;
    // Nodes that agree in the fields above are one node.
    const Value *origin;   // old
    const Subscript *run;  // of a scan: its place along the scanned axis
    const Subscript *flat; // of an index that a reshape divides among axes: what it was made from
    int id;
};

typedef LIST(Node *) NodeList;

// A node's operands, computed subscripts included.
typedef struct {
    int count;
    Node *items[MAX_RANK + 3];
} Inputs;

// Axes of this extent are made as two, so that a reshape which merges them can be seen through.
typedef struct {
    Value *extent;
    Value *outer;
    Value *inner;
} Split;

// What a group is made from: old stores, or else an old value to keep.
typedef struct {
    Value *const *stores;
    int store_count;
    ValueList loops; // old parallel loops around the stores, whose indices become the first axes
    const Value *kept;
    Value *local; // that receives `kept`; null to have it as a tile
} Statements;

// Which scans carry a total from tile to tile. The others add up every element's terms afresh,
// which is slow but needs no order among the loops.
typedef enum {
    SCANS_ALL,
    SCANS_FIRST, // and no axis is split
    SCANS_NONE,
} Scans;

typedef struct {
    Tiler *tiler;
    const Statements *statements;
    LIST(Split) splits;
    Scans scans;
    const Value *first_scan; // old
    bool failed;

    int axis_count;
    Value *extents[MAX_AXES];
    int64_t wanted_sizes[MAX_AXES]; // from `tile_shape`, or 0
    Axes independent;               // the user's parallel loops
    NodeList nodes;                 // operands first
    NodeList roots;                 // the STOREs
    Table known_nodes;
    Table known_positions;
    Table known_elements;
} Group;

typedef struct {
    // If not 0, the plan serves only while the axis `ranking[0]` is at most this long.
    int64_t width;
    int axis_count;
    int ranking[MAX_AXES]; // from the axis that best runs along a tile's rows
    int order[MAX_AXES];   // from the outermost loop
    Axes tiled;            // tiles extend along these; the others go an element at a time
    Axes cut;              // these need a loop
    Axes ordered;          // these need a serial one
    Axes backward;         // and these, one that stores from the end to the start
    int64_t sizes[MAX_AXES];
    // If not 0, a tile takes only as many rows as fit this many elements at the run-time width.
    int64_t area;
    int balanced; // the axis whose tiles shrink to give every core its share, or -1
    int64_t balance_unit;
    int64_t balance_least;
} Plan;

// From the narrowest rows to the widest; the last serves any.
typedef struct {
    int count;
    Plan items[MAX_PLANS];
} Plans;

// variables.c. Makes plain values of the locals that are only ever set whole, in their own block.
Kernel *forward_variables(Context *context, const Kernel *kernel);

// lifetime.c
void trace_lifetimes(Tiler *t, const Kernel *kernel);
// What stands for an old value here, or null if it waits. A kept tile may be a LOCAL.
Value *computed_value(const Tiler *t, const Value *old);
bool may_spread_over_cores(const Tiler *t);

// overlap.c

// Two buffers of one queue are either the same bytes or wholly apart. Either may be null.
bool may_be_same_memory(const Value *a, const Value *b);
// Whether two old loads or stores may share an element, in one trip of the loops around both. `b`
// may also be a device step.
bool accesses_overlap(const Tiler *t, const Value *a, const Value *b);

// keep.c. What keeps a value returns false or null after reporting that it has no bound.
int64_t size_bound(const Tiler *t, const Value *old);
bool is_bounded(const Tiler *t, const Value *old);
bool fits_one_tile(const Tiler *t, const Value *old);
// `otherwise` is the way out that needs no bound. Null stands for working in `tiles(...)`.
bool refuse(Tiler *t, Span span, const Value *old, const char *why, const char *otherwise);
bool keep_value(Tiler *t, const Value *old);
Value *declare_local(Tiler *t, const Value *old, const char *why);
// Computes the first of a group's reductions that is small enough to keep; false if none is.
bool keep_a_reduction(const Group *g);
// Computes ahead of a loop the small tiles that its body makes from whole read-only tensors.
void keep_invariants(Tiler *t, const Value *loop);

// review.c. Each returns false after reporting what has no bound.
// Computes the waiting values that a loop, branch or device step would spoil or compute repeatedly.
bool keep_before_block(Tiler *t, const Value *owner);
// The same before a run of stores. Unless `insist`, a value that cannot be kept is not reported.
bool keep_before_stores(Tiler *t, const Statements *statements, bool insist);
// Computes the right side of a store ahead of it.
bool keep_operands(Tiler *t, const Value *store);

// node.c
Node *intern_node(Group *g, const Node *node);
Node *scalar_node(Group *g, Value *scalar, const Value *origin);
Node *map_node(Group *g, Op op, Node *x, Node *y);
Inputs node_inputs(const Node *node);
void drop_unused_nodes(Group *g);
const Position *intern_position(Group *g, const Position *position);
Axes subscript_axes(const Subscript *subscript);
Axes position_axes(const Position *position);
// sum += factor * addend
void subscript_add(Group *g, Subscript *sum, const Subscript *addend, Value *factor);
Node *subscript_node(Group *g, const Subscript *subscript, const Value *origin);
// Runs along an extent on axes that are not `taken`, and takes them.
Subscript run_along(Group *g, Value *extent, Axes *taken);
// The axis whose position a subscript is, give or take its offset, or -1.
int sole_axis(const Subscript *subscript);
// The last subscript of a position that steps along an axis, or -1.
int subscript_stepping(const Position *position, int axis);

// reshape.c
const Position *position_before_reshape(Group *g, const Value *reshape, const Position *position);
// Undoes the divisions of a reshape where they only spell out an address in a dense tensor.
const Position *undivided_position(Group *g, const Value *tensor, const Position *position);

// merge.c

// Makes one axis of any two that every access runs through as one.
void merge_contiguous_axes(Group *g);

// scan.c
Node *scanned_element(Group *g, const Value *scan, const Position *position);
bool scans_have_one_axis(const Group *g);

// graph.c
Node *element_node(Group *g, const Value *old, const Position *position);
Node *reduce_node(Group *g, Op combine, Node *operand, Axes inner, const Value *origin);
// False if the statements cannot share one graph.
bool build_group(Group *g);

// order.c
void order_loops(const Group *g, Plan *plan);
// The axes whose loops would change a result.
Axes unsafe_loops(const Group *g, const Plan *plan);
// Whether some long reduction would run again on each trip of a loop that it does not depend on.
bool repeats_work(const Group *g, const Plan *plan);
bool group_writes(const Group *g, const Value *memory);

// widths.c. False if no way of cutting the statements keeps their results.
bool plan_statements(Tiler *t, const Statements *statements, Group *g, Plans *plans);

// emit.c. Returns the kept tile, if that is what the group is for.
Value *emit_group(const Group *g, const Plans *plans);

#endif
