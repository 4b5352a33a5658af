// The transport between threads: all meet, each copies what the others offer it, and all meet
// again. Only the first meeting can time out, so no rank leaves while another reads its memory.
#include "runtime/error.h"
#include "runtime/tilert_collectives.h"
#include "runtime/wait.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct Hub Hub;

typedef struct {
    Hub *hub;
    const tile_transfer *transfers;
    uint64_t arrivals;
} Seat;

struct Hub {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int32_t size;
    int32_t references;
    int32_t waiting;
    int32_t missing; // the rank that broke it, or -1
    _Atomic uint64_t meetings;
    Seat seats[];
};

static void give_up(Hub *hub) {
    for (hub->missing = 0; hub->seats[hub->missing].arrivals > hub->meetings;)
        hub->missing++;
    pthread_cond_broadcast(&hub->changed);
}

// A null deadline is never. Gives the missing rank, or -1.
static int32_t meet(Seat *seat, const struct timespec *deadline) {
    Hub *hub = seat->hub;
    pthread_mutex_lock(&hub->lock);
    uint64_t meeting = ++seat->arrivals;
    if (hub->missing < 0 && ++hub->waiting == hub->size) {
        hub->waiting = 0;
        hub->meetings = meeting;
        pthread_cond_broadcast(&hub->changed);
    }
    pthread_mutex_unlock(&hub->lock);
    for (Spin spin = {0}; hub->meetings < meeting && tilert_spin_briefly(&spin);) {
    }
    if (hub->meetings >= meeting)
        return -1;
    pthread_mutex_lock(&hub->lock);
    while (hub->meetings < meeting && hub->missing < 0) {
        int error = deadline ? pthread_cond_timedwait(&hub->changed, &hub->lock, deadline)
                             : pthread_cond_wait(&hub->changed, &hub->lock);
        if (error && hub->meetings < meeting && hub->missing < 0)
            give_up(hub);
    }
    int32_t missing = hub->meetings < meeting ? hub->missing : -1;
    pthread_mutex_unlock(&hub->lock);
    return missing;
}

static tile_status exchange(void *state, const tile_transfer *transfers, double seconds,
                            int32_t *missing) {
    Seat *seat = state;
    const Hub *hub = seat->hub;
    int32_t own = (int32_t)(seat - hub->seats);
    int64_t end = tilert_now() + (int64_t)(seconds * 1e9);
    seat->transfers = transfers;
    *missing = meet(seat, &(struct timespec){end / 1000000000, end % 1000000000});
    if (*missing == own)
        return tilert_fail(TILE_ERROR_PEER, "rank %d came after the others had given up on it",
                           own);
    if (*missing >= 0)
        return TILE_ERROR_TIMEOUT;
    for (int32_t step = 1; step < hub->size; step++) {
        int32_t rank = (own + step) % hub->size;
        if (transfers[rank].receive_bytes > 0)
            memcpy(transfers[rank].receive, hub->seats[rank].transfers[own].send,
                   transfers[rank].receive_bytes);
    }
    meet(seat, NULL);
    return TILE_OK;
}

static void release_hub(Hub *hub) {
    pthread_mutex_lock(&hub->lock);
    bool is_last = --hub->references == 0;
    pthread_mutex_unlock(&hub->lock);
    if (is_last)
        free(hub);
}

static void leave(void *seat) {
    release_hub(((Seat *)seat)->hub);
}

static Hub *hub_new(int32_t size) {
    Hub *hub = calloc(1, sizeof *hub + (size_t)size * sizeof(Seat));
    if (!hub)
        return NULL;
    *hub = (Hub){.lock = PTHREAD_MUTEX_INITIALIZER, .size = size, .references = 1, .missing = -1};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&hub->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return hub;
}

tile_status tile_group_create(int32_t size, tile_group **ranks) {
    static const tile_transport transport = {exchange, leave};
    if (!ranks)
        return tilert_refuse_null(__func__, "the place for the ranks");
    if (size < 1 || size > TILE_MAX_THREAD_RANKS)
        return tilert_fail(TILE_ERROR_ARGUMENT, "%s: the size must be from 1 to %d, not %d",
                           __func__, TILE_MAX_THREAD_RANKS, size);
    memset(ranks, 0, (size_t)size * sizeof(tile_group *));
    Hub *hub = hub_new(size);
    if (!hub)
        return tilert_out_of_memory(__func__);
    tile_status status = TILE_OK;
    for (int32_t rank = 0; rank < size && status == TILE_OK; rank++) {
        hub->seats[rank].hub = hub;
        status = tile_group_create_on(&transport, &hub->seats[rank], rank, size, &ranks[rank]);
        hub->references += status == TILE_OK;
    }
    for (int32_t rank = 0; rank < size && status != TILE_OK && ranks[rank]; rank++) {
        tile_group_destroy(ranks[rank]);
        ranks[rank] = NULL;
    }
    release_hub(hub);
    return status;
}
