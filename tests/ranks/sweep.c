// Fails each allocation and thread creation of a training step. One thread plays both ranks, and
// holds their streams until it knows whether both could queue their work.
#include "runtime/shards/shards.h"
#include "tests/ranks/ranks.h"

enum {
    RANKS = 2,
    ROWS = 3
};

typedef struct {
    tile_stream *stream;
    Gate gate;
    tile_sharding *sharding;
    tile_group *alone;
    tile_shards *layers[2];
    float sum;
    float gradient;
} Player;

static tile_status set_up(Player *player, tile_group *group) {
    DLTensor weights = {(float[ROWS]){1, 2, 3}, {kDLCPU, 0}, 1, F32, (int64_t[]){ROWS}, NULL, 0};
    TRY(tile_stream_create(&player->stream));
    TRY(tile_group_create(1, &player->alone));
    TRY(tile_sharding_create(player->stream, group, &player->sharding));
    tile_shard_options options[] = {{BF16, .reshard_group = player->alone}, {.offload = true}};
    for (int i = 0; i < 2; i++)
        TRY(tile_shards_create(player->sharding, &weights, 1, &options[i], &player->layers[i]));
    return tile_stream_callback(player->stream, wait_at_gate, &player->gate);
}

static tile_status queue_step(Player *player, tile_group *group) {
    for (int i = 0; i < 2; i++) {
        TRY(tile_shards_begin_forward(player->layers[i]));
        TRY(tile_shards_end_forward(player->layers[i]));
    }
    for (int i = 1; i >= 0; i--) {
        DLTensor gradient;
        TRY(tile_shards_begin_backward(player->layers[i]));
        TRY(tile_shards_tensor(player->layers[i], 0, TILE_WHOLE_GRADIENT, &gradient));
        if (gradient.dtype.bits == 32)
            TRY(tile_memory_fill(player->stream, gradient.data, &player->sum, sizeof(float), ROWS));
        TRY(tile_shards_end_backward(player->layers[i]));
    }
    tile_work *work;
    TRY(tile_all_reduce(player->stream, group, &player->sum, &player->sum, 1, F32, TILE_SUM,
                        &work));
    return tile_work_destroy(work);
}

static tile_status end_step(Player *player) {
    DLTensor gradient;
    TRY(tile_sharding_finalize(player->sharding));
    TRY(tile_shards_tensor(player->layers[1], 0, TILE_SHARD_GRADIENT, &gradient));
    player->gradient = *(float *)gradient.data;
    return TILE_OK;
}

// The rank that met the fault says so, and the other blames it.
static tile_status cause(tile_status first, tile_status second) {
    return first == TILE_OK || second == TILE_ERROR_RESOURCE ? second : first;
}

static tile_status train(void) {
    tile_group *groups[RANKS];
    TRY(tile_group_create(RANKS, groups));
    Player players[RANKS] = {{.sum = 1}, {.sum = 2}};
    tile_status status = TILE_OK;
    for (int rank = 0; rank < RANKS; rank++) {
        sem_init(&players[rank].gate, 0, 0);
        status = status == TILE_OK ? set_up(&players[rank], groups[rank]) : status;
        status = status == TILE_OK ? queue_step(&players[rank], groups[rank]) : status;
    }
    for (int rank = 0; rank < RANKS; rank++) {
        if (status != TILE_OK)
            OK(tile_group_set_timeout(groups[rank], 1e-3));
        gate_open(&players[rank].gate);
    }
    for (int rank = 0; rank < RANKS && status == TILE_OK; rank++)
        status = end_step(&players[rank]);
    for (int rank = 0; rank < RANKS; rank++) {
        status = cause(status, tile_sharding_destroy(players[rank].sharding));
        status = cause(status, tile_stream_destroy(players[rank].stream));
        OK(tile_group_destroy(players[rank].alone));
        OK(tile_group_destroy(groups[rank]));
        CHECK(status != TILE_OK || (players[rank].sum == 3 && players[rank].gradient == 1.5));
    }
    return status;
}

TEST(a_sharded_step_survives_every_fault) {
    sweep_faults(train);
}
