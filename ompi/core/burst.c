#include "ompi/core/burst.h"

#include <stdlib.h>

#include "ompi/core/strided.h"

/*
 * Contiguous data needs no kernel, and a copy engine is never held up by the program's kernels.
 * So ours serve it only from the second burst on, and rest after a launch that had to wait for
 * room.
 */
enum {
    LONGEST_BYTEWISE = 4 << 10,
    TESTS_UNTIL_SUSPECT = 256,
    SECONDS_OF_REST = 10
};
#define SECONDS_TO_START 200e-6
#define SLOWEST_LINK 5e9

typedef struct gpu_launch {
    cuda_work_t work;
    const gpu_move_t *poller;
    int users, tests, status;
    double due; /**< 0 if copies could not have done its work */
} launch_t;

static gpu_move_t *waiting, **waiting_end = &waiting;
static bool bursts_come;
static double rest_until;

bool gpu_burst_may_use_kernel(const gpu_data_t *data)
{
    if (NULL == data->contiguous) {
        return !data->mixed;
    }
    if (0 != rest_until && PMPI_Wtime() > rest_until) {
        rest_until = 0;
    }
    /* Other kinds of memory may be open to copies but not to this context's kernels. */
    return bursts_come && 0 == rest_until && data->bytes <= GPU_BURST_LONGEST &&
           cuda_memory_can_export(&data->memory, data->contiguous, data->bytes) &&
           cuda->kernels_at_hand(data->context);
}

bool gpu_burst_suits(const gpu_data_t *data)
{
    cuda_strided_t unused;
    return NULL == data->contiguous && data->bytes <= GPU_BURST_LONGEST &&
           gpu_plan_strided(data, NULL, data->bytes, false, &unused);
}

static void launch_alone(gpu_move_t *move)
{
    move->waits = false;
    cuda->work_begin(&move->work, move->context, move->role);
    if (move->unpack) {
        gpu_data_unpack(&move->work, move->data, move->packed, move->bytes);
    } else {
        gpu_data_pack(&move->work, move->data, move->packed, move->bytes);
    }
    gpu_data_submit(&move->work);
}

void gpu_move_start(gpu_move_t *move)
{
    if (move->bytes > GPU_BURST_LONGEST || NULL == move->data->context) {
        launch_alone(move);
        return;
    }
    move->waits = true;
    *waiting_end = move;
    waiting_end = &move->next;
}

typedef struct {
    gpu_move_t *moves[CUDA_STRIDED_MOST];
    cuda_strided_t plans[CUDA_STRIDED_MOST];
    size_t count, gapped, bytes;
} group_t;

static bool admit(group_t *group, gpu_move_t *move)
{
    cuda_strided_t *plan = &group->plans[group->count];
    if (!move->kernel_reaches ||
        (group->count > 0 &&
         (move->context != group->moves[0]->context || move->unpack != group->moves[0]->unpack)) ||
        !gpu_plan_strided(move->data, move->packed, move->bytes, move->unpack, plan) ||
        (NULL != move->data->contiguous && 1 == plan->word && move->bytes > LONGEST_BYTEWISE)) {
        return false;
    }
    group->moves[group->count++] = move;
    group->gapped += NULL == move->data->contiguous;
    group->bytes += move->bytes;
    return true;
}

static void launch_group(const group_t *group)
{
    const bool pays = group->gapped > 1 || group->count >= GPU_BURST_LEAST;
    launch_t *launch =
        pays && cuda->kernels_at_hand(group->moves[0]->context) ? malloc(sizeof(*launch)) : NULL;
    if (NULL == launch) {
        for (size_t i = 0; i < group->count; i++) {
            launch_alone(group->moves[i]);
        }
        return;
    }
    *launch = (launch_t){.users = (int) group->count, .status = OPAL_ERR_RESOURCE_BUSY};
    cuda->work_begin(&launch->work, group->moves[0]->context, group->moves[0]->role);
    cuda->work_strided(&launch->work, group->plans, group->count);
    cuda->work_submit(&launch->work);
    if (group->gapped < group->count) {
        launch->due = PMPI_Wtime() + SECONDS_TO_START + (double) group->bytes / SLOWEST_LINK;
    }
    launch->poller = group->moves[0];
    for (size_t i = 0; i < group->count; i++) {
        group->moves[i]->waits = false;
        group->moves[i]->shared = launch;
    }
}

void gpu_burst_launch(void)
{
    if (NULL == waiting) {
        return;
    }
    group_t group;
    group.count = group.gapped = group.bytes = 0;
    unsigned copies = 0;
    for (gpu_move_t *move = waiting; NULL != move; move = move->next) {
        copies += NULL != move->data->contiguous;
        if (NULL == waiting->next || !admit(&group, move)) {
            launch_alone(move);
        } else if (CUDA_STRIDED_MOST == group.count) {
            launch_group(&group);
            group.count = group.gapped = group.bytes = 0;
        }
    }
    launch_group(&group);
    bursts_come |= copies >= GPU_BURST_LEAST;
    waiting = NULL;
    waiting_end = &waiting;
}

static void poll_launch(launch_t *launch)
{
    launch->status = cuda->work_test(&launch->work);
    if (OPAL_ERR_RESOURCE_BUSY == launch->status && 0 != launch->due &&
        0 == ++launch->tests % TESTS_UNTIL_SUSPECT && PMPI_Wtime() > launch->due) {
        rest_until = PMPI_Wtime() + SECONDS_OF_REST;
    }
}

int gpu_move_test(gpu_move_t *move)
{
    launch_t *launch = move->shared;
    if (NULL == launch) {
        return move->waits ? OPAL_ERR_RESOURCE_BUSY : cuda->work_test(&move->work);
    }
    if (OPAL_ERR_RESOURCE_BUSY == launch->status && move == launch->poller) {
        poll_launch(launch);
    }
    const int rc = launch->status;
    if (OPAL_ERR_RESOURCE_BUSY != rc) {
        move->shared = NULL;
        move->work.status = rc;
        if (0 == --launch->users) {
            free(launch);
        }
    }
    return rc;
}
