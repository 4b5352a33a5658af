// The cube serves its two vector cores in turn, so one computes while the other's product runs. A
// core leaves a job in its mailbox and waits. Signals always involve both cores, so with each job a
// core sends and takes two: one for its own turn, and one for its partner's.
//
// A core that stopped taking turns would stall its partner. So before a sync_all, and at the end,
// it offers to meet or stop until the cube answers that the partner does too.
#include "compiler/npu/cube/jobs.h"

#include "compiler/ir/prove.h"
#include "compiler/npu/cube/products.h"
#include "compiler/npu/cube/routine.h"
#include "compiler/npu/cube/workspace.h"
#include "compiler/npu/machine/passes.h"

#include <sys/param.h>

enum {
    JOB_FLAG = 0,
    DONE_FLAG = 1,
};

// Words of a mailbox. The cube writes only the first, which has a cache line to itself.
enum {
    WORD_OFFERS = 0, // how many turns in a row have been offers
    WORD_CODE = 8,
    WORD_ARGUMENTS,
};

// The codes below 0 are offers; those above are the kinds of job, from 1.
enum {
    CODE_STOP = -2,
    CODE_MEET,
    CODE_PASS,
};

// At the second offer in a row its core leaves, and at the third the other.
enum {
    FIRST_LEAVES = 2,
    LAST_LEAVES = 3,
};

static Operand mailbox_word(Machine *m, Number *mailbox, int word) {
    return (Operand){.buffer = m->tensors[m->signature->param_count - 1],
                     .number = plus(m, mailbox, constant(m, word * (int64_t)sizeof(int64_t)))};
}

static Number *mailbox_of(Machine *m, Number *place) {
    return scaled(m, place, MAILBOX_WORDS * sizeof(int64_t));
}

static void write_word(Machine *m, Operand word, Number *value) {
    emit_npu(m, npu_opcode(NPU_STORE_GM, TYPE_I64), (Operand[]){word, {.number = value}}, 2);
}

static Number *read_word(Machine *m, Operand word) {
    Number *value = variable(m, TYPE_I64);
    emit_npu(m, npu_opcode(NPU_LOAD_GM, TYPE_I64), (Operand[]){{.number = value}, word}, 2);
    return value;
}

static void send_signal(Machine *m, int flag) {
    NpuPipe pipe = flag == JOB_FLAG ? NPU_PIPE_MTE3 : NPU_PIPE_FIX;
    Roles roles = {.of = {[NPU_ROLE_SRC0].number = constant(m, pipe),
                          [NPU_ROLE_MODE].number = constant(m, flag)}};
    emit_roles(m, npu_opcode(NPU_FFTS_CROSS_CORE_SYNC, TYPE_NONE), &roles);
}

static void take_signal(Machine *m, int flag) {
    emit_npu(m, npu_opcode(NPU_WAIT_FLAG_DEV, TYPE_NONE), &(Operand){.number = constant(m, flag)},
             1);
}

static Number *equals(Machine *m, Number *number, int value) {
    return compute2(m, NPU_EQ, TYPE_I64, number, constant(m, value));
}

// The barrier orders all the core's earlier work before the cube's.
static void take_turn(const Client *client, Number *code) {
    Machine *m = client->m;
    write_word(
        m,
        (Operand){.buffer = m->tensors[m->signature->param_count - 1], .number = client->code_word},
        code);
    emit_barrier(m, NPU_PIPE_ALL);
    for (int i = 0; i < NPU_VECTORS_PER_CUBE; i++)
        send_signal(m, JOB_FLAG);
    for (int i = 0; i < NPU_VECTORS_PER_CUBE; i++)
        take_signal(m, DONE_FLAG);
}

// Sends and takes the signals of the partner's turn alone, if `condition` holds.
static void sit_out_turn(Machine *m, Number *condition) {
    begin_if(m, condition);
    send_signal(m, JOB_FLAG);
    take_signal(m, DONE_FLAG);
    end_construct(m);
}

static void offer_until_agreed(const Client *client, int code) {
    Machine *m = client->m;
    Node *loop = begin_repeating(m);
    take_turn(client, constant(m, code));
    Number *offers = read_word(m, mailbox_word(m, client->mailbox, WORD_OFFERS));
    if (code == CODE_STOP)
        sit_out_turn(m, equals(m, offers, FIRST_LEAVES));
    break_unless(m, is_less(m, offers, constant(m, FIRST_LEAVES)), loop);
    end_construct(m);
}

void open_client(Machine *m, const Kernel *kernel, Number *block) {
    Client *client = m->client = ARENA_NEW(m->arena, Client);
    *client = (Client){.m = m, .kernel = kernel};
    client->subblock = ask(m, NPU_GET_SUBBLOCKID, "subblock", NPU_VECTORS_PER_CUBE - 1);
    client->place = plus(m, scaled(m, block, NPU_VECTORS_PER_CUBE), client->subblock);
    // Joins use these two after scalars have found their places, and a copy does not move.
    client->mailbox = snapshot(m, TYPE_I64, mailbox_of(m, client->place));
    client->code_word = snapshot(m, TYPE_I64, mailbox_word(m, client->mailbox, WORD_CODE).number);
    sit_out_turn(m, client->subblock);
}

static Number *formula_number(Machine *m, const Value *value) {
    static const NpuOp ops[OP_COUNT] = {
        [OP_ADD] = NPU_ADD, [OP_SUB] = NPU_SUB, [OP_MUL] = NPU_MUL, [OP_DIV] = NPU_DIV,
        [OP_MOD] = NPU_MOD, [OP_MIN] = NPU_MIN, [OP_MAX] = NPU_MAX,
    };
    if (value->arg_count == 0)
        return value->op == OP_DIM ? m->dims[value->slot] : constant(m, value->constant.i);
    Number *first = formula_number(m, value->args[0]);
    return compute2(m, ops[value->op], TYPE_I64, first, formula_number(m, value->args[1]));
}

Number *own_part(Machine *m, const Value *memory, Number *place) {
    if (m->signature->params[memory->slot].role != PARAM_CORE_WORKSPACE)
        return constant(m, 0);
    Number *elements = constant(m, 1);
    for (int axis = 0; axis < memory->shape.rank; axis++)
        elements = times(m, elements, formula_number(m, memory->shape.dims[axis]));
    return times(m, place, elements);
}

// Only the arguments that the cube cannot work out for itself are written.
static int word_of(const Value *gemm, const Value *arg) {
    int word = WORD_ARGUMENTS;
    for (int i = 0; gemm->args[i] != arg; i++)
        word += !ir_is_memory(gemm->args[i]);
    return word;
}

void request_gemm(Client *client, const Value *gemm, Number *const *args, bool is_shared) {
    Machine *m = client->m;
    LIST_PUSH(m->arena, &client->kinds, ((JobKind){gemm, is_shared}));
    Node *request = begin_block(m);
    request->is_target = true; // it stays one node, so that no join comes inside
    for (int i = 0; i < gemm->arg_count; i++)
        if (args[i] && !is_known_at_launch(gemm->args[i]))
            write_word(m, mailbox_word(m, client->mailbox, word_of(gemm, gemm->args[i])), args[i]);
    Number *code = constant(m, client->kinds.count);
    if (is_shared) // one request is enough for a block
        code = times(m, code, minus(m, constant(m, 1), client->subblock));
    take_turn(client, code);
    end_construct(m);
    request->crew = is_shared ? CREW_SPLIT : CREW_EACH;
    Gemm parts = gemm_of(gemm);
    for (int i = 0; i < GEMM_MATRICES; i++)
        LIST_PUSH(
            m->arena, &request->touches,
            ((Touch){.buffer = m->tensors[parts.of[i].memory->slot], .writes = i == GEMM_RESULT}));
}

void end_turns_at_joins(Machine *m) {
    FOR_ALL_NODES (node, m) {
        if (!m->client || node->kind != NODE_INSTRUCTION || node->opcode.op != NPU_SYNC_ALL)
            continue;
        NodeSequence holder = {.depth = 1, .open = true};
        m->at = &holder;
        m->span = node->span;
        offer_until_agreed(m->client, CODE_MEET);
        node_insert(node->in, node, holder.first);
    }
    m->at = &m->code;
}

// The cube's side.
typedef struct {
    Cube cube;
    const Kernel *kernel;
    Number *block;
    Number *blocks;
    Number *place; // of the core whose turn it is
} Server;

static Number *argument(const Server *server, const Value *gemm, const Value *arg) {
    Machine *m = server->cube.m;
    if (is_known_at_launch(arg))
        return formula_number(m, arg);
    return read_word(m, mailbox_word(m, mailbox_of(m, server->place), word_of(gemm, arg)));
}

static Number *extent(const Server *server, const Value *gemm, const Value *arg) {
    Number *number = argument(server, gemm, arg);
    if (!number->is_constant) {
        number->low = MAX(number->low, 0);
        number->high = MIN(number->high, prove_upper_bound(server->kernel, arg));
    }
    return number;
}

static void serve_job(const Server *server, const JobKind *kind) {
    Machine *m = server->cube.m;
    Gemm gemm = gemm_of(kind->gemm);
    Job job = {.rank = gemm.shape.rank,
               .depth = extent(server, kind->gemm, gemm.depth),
               .share = kind->is_shared ? server->block : constant(m, 0),
               .sharers = kind->is_shared ? server->blocks : constant(m, 1)};
    for (int axis = 0; axis < job.rank; axis++)
        job.extents[axis] = extent(server, kind->gemm, gemm.shape.dims[axis]);
    for (int i = 0; i < GEMM_MATRICES; i++) {
        const Strided *from = &gemm.of[i];
        Number *offset = argument(server, kind->gemm, from->offset);
        job.of[i] = (Matrices){.tensor = m->tensors[from->memory->slot],
                               .type = from->memory->type,
                               .offset = plus(m, own_part(m, from->memory, server->place), offset)};
        for (int axis = 0; axis < job.rank; axis++)
            job.of[i].strides[axis] = argument(server, kind->gemm, from->strides[axis]);
    }
    multiply(&server->cube, &job);
}

// Answers the turn, and stops once both cores have left for good.
static void end_turn(const Server *server, Number *code, Number *streak, Node *loop) {
    Machine *m = server->cube.m;
    Number *is_offer = is_less(m, code, constant(m, CODE_PASS));
    Number *offers = times(m, plus(m, snapshot(m, TYPE_I64, streak), constant(m, 1)), is_offer);
    assign(m, TYPE_I64, streak, offers);
    begin_if(m, is_offer);
    write_word(m, mailbox_word(m, mailbox_of(m, server->place), WORD_OFFERS), offers);
    emit_barrier(m, NPU_PIPE_ALL);
    end_construct(m);
    send_signal(m, DONE_FLAG);
    begin_if(m, equals(m, offers, LAST_LEAVES));
    break_unless(m, equals(m, code, CODE_MEET), loop);
    assign(m, TYPE_I64, streak, constant(m, 0));
    end_construct(m);
}

static Machine *write_server(const Client *client) {
    Machine *m = machine_new(client->m->context, client->m->arena, client->m->signature);
    m->tensors = client->m->tensors;
    m->span = client->kernel->span;
    Server server = {.cube = open_cube(m), .kernel = client->kernel};
    server.block = ask(m, NPU_GET_BLOCK_IDX, "block", NPU_MAX_CORES);
    server.blocks = ask(m, NPU_GET_BLOCK_NUM, "blocks", NPU_MAX_CORES);
    Number *next = snapshot(m, TYPE_I64, scaled(m, server.block, NPU_VECTORS_PER_CUBE));
    Number *streak = snapshot(m, TYPE_I64, constant(m, 0));
    send_signal(m, DONE_FLAG); // for the turn before the first
    Node *loop = begin_repeating(m);
    server.place = snapshot(m, TYPE_I64, next);
    assign(m, TYPE_I64, next, compute2(m, NPU_XOR, TYPE_I64, server.place, constant(m, 1)));
    take_signal(m, JOB_FLAG);
    Number *code = read_word(m, mailbox_word(m, mailbox_of(m, server.place), WORD_CODE));
    for (int i = 0; i < client->kinds.count; i++) {
        m->span = client->kinds.items[i].gemm->span;
        begin_if(m, equals(m, code, i + 1));
        serve_job(&server, &client->kinds.items[i]);
        end_construct(m);
    }
    m->span = client->kernel->span;
    end_turn(&server, code, streak, loop);
    end_construct(m);
    take_signal(m, JOB_FLAG); // for the turn after the last
    close_cube(&server.cube);
    remove_unused(m);
    sink_scalars(m);
    return m;
}

void close_client(Client *client) {
    client->m->span = client->kernel->span;
    offer_until_agreed(client, CODE_STOP);
    client->m->cube = write_server(client);
}
