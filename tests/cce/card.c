// Cores take turns, each until it must wait for another. To stop there, a core needs a thread.
#include "tests/cce/card.h"

#include "tests/cce/bridge.h"
#include "tools/sim/core/core.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <string.h>

typedef struct {
    int index;
    int member;
    SimBlock *block;
    bool at_sync_all;
    bool stuck; // its last turn ended at the wait where it began
    void (*body)(void *);
    void *state;
    SimCore *core;
    bool ended;
    jmp_buf failed;
    pthread_t thread;
    sem_t turn;
} Unit;

Card card;
static Unit *running;
static sem_t paused;

SimCore *card_core(void) {
    return running->core;
}

void card_fail(const char *error) {
    card.error = error;
    longjmp(running->failed, 1);
}

static void run(Unit *unit) {
    running = unit;
    if (!card.error && !setjmp(unit->failed)) {
        unit->core = sim_core_start(card.machine, unit->index, unit->block, unit->member);
        unit->body(unit->state);
        if (!sim_core_finish(unit->core))
            card.error = sim_machine_error(card.machine);
    }
    unit->ended = true;
}

static void *run_in_turn(void *argument) {
    Unit *unit = argument;
    sem_wait(&unit->turn);
    run(unit);
    sem_post(&paused);
    return NULL;
}

static void pause_core(void) {
    Unit *unit = running;
    sem_post(&paused);
    sem_wait(&unit->turn);
    running = unit;
    if (card.error)
        card_fail(card.error);
}

void bridge_sync_all(void) {
    running->at_sync_all = true;
    pause_core();
}

void bridge_await(int64_t id) {
    for (bool again = false; sim_must_wait(running->core, id); again = true) {
        if (!sim_core_pause(running->core, false))
            card_fail(sim_machine_error(card.machine));
        running->stuck = again;
        pause_core();
    }
    running->stuck = false;
}

int bridge_on_cube(void) {
    return running->core->kind == NPU_CUBE_CORE;
}

// Once no core can move.
static void release(Unit *units, int count) {
    bool all_there = true;
    for (Unit *unit = units; unit < units + count; unit++) {
        if (sim_member_kind(card.kernel, unit->member) == NPU_VECTOR_CORE)
            all_there &= unit->at_sync_all;
        unit->at_sync_all = false;
    }
    if ((!all_there || !card.joins_cores) && !card.error)
        card.error = "deadlock: a core waits for one that will never come";
}

static void take_turns(Unit *units, int count) {
    sem_init(&paused, 0, 0);
    for (int i = 0; i < count; i++) {
        sem_init(&units[i].turn, 0, 0);
        pthread_create(&units[i].thread, NULL, run_in_turn, &units[i]);
    }
    for (int ended = 0; ended < count;) {
        bool moved = false;
        for (int i = 0; i < count; i++) {
            if (units[i].ended || units[i].at_sync_all)
                continue;
            sem_post(&units[i].turn);
            sem_wait(&paused);
            ended += units[i].ended;
            moved |= units[i].ended || !units[i].stuck;
        }
        if (!moved)
            release(units, count);
    }
    for (int i = 0; i < count; i++)
        pthread_join(units[i].thread, NULL);
}

void card_take(const NpuKernel *kernel, SimMachine *machine) {
    card.kernel = kernel;
    card.machine = machine;
    card.tensors.count = 0;
    card.joins_cores = false;
    for (int i = 0; i < kernel->code.count; i++)
        card.joins_cores |= kernel->code.items[i]->opcode.op == NPU_SYNC_ALL;
}

void bridge_launch(int blocks, uint8_t *const *pointers, void (*body)(void *), void *state) {
    card.blocks = blocks;
    if (card.before_launch && !card.error)
        card.before_launch(pointers);
    if (card.error)
        return;
    int width = sim_block_width(card.kernel);
    Unit *units = ARENA_ARRAY(&card.arena, Unit, (size_t)blocks * width);
    for (int i = 0; i < blocks; i++) {
        Unit *members = units + (ptrdiff_t)i * width;
        SimBlock *block = npu_uses_cube(card.kernel) ? sim_block_create(card.machine) : NULL;
        for (int member = 0; member < width; member++)
            members[member] =
                (Unit){.index = i, .member = member, .block = block, .body = body, .state = state};
        if (!card.joins_cores && block)
            take_turns(members, width);
        else if (!card.joins_cores)
            run(members);
    }
    if (card.joins_cores)
        take_turns(units, blocks * width);
}

int64_t bridge_block_index(void) {
    return running->index;
}

int64_t bridge_block_count(void) {
    return card.blocks;
}

uint8_t *bridge_ub(void) {
    return running->core->ub;
}

void bridge_printf(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&card.arena, format, args);
    va_end(args);
    card.text = arena_printf(&card.arena, "%s%s", card.text, text);
}

void bridge_trap(void) {
    const char *text = card.text;
    size_t end = strlen(text) - 1;
    const char *newline = memrchr(text, '\n', end);
    size_t start = newline ? newline + 1 - text : 0;
    card.text = arena_string(&card.arena, text, start);
    card_fail(arena_string(&card.arena, text + start, end - start));
}

tile_status card_finish(tile_context *context) {
    fputs(card.text, stdout);
    tile_status status = TILE_OK;
    if (card.error)
        status = context->fail(context, sim_as_format(&card.arena, card.error), NULL);
    arena_release(&card.arena);
    return status;
}
