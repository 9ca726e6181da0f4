/* One collective on buffers of any kind, compared with Open MPI's own on host buffers. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include "test/mpi/collectives/team.h"
#include "test/mpi/collectives/values.h"
#include "test/mpi/datatypes/twin.h"

/** What to try. Left at zero: a blocking sum of doubles in device memory, in equal blocks. */
typedef struct {
    collective_t collective;
    form_t form;
    size_t bytes; /**< About the size of a block. */
    operation_t operation;
    const element_t *element;
    MPI_Datatype type; /**< If not NULL, this type and no element. */
    bool random_types; /**< Random derived types and no element. */
    bool in_place, wide;
    bool irregular; /**< Uneven and zero counts, scattered blocks, odd addresses, any root. */
    uint64_t seed;
    int number; /**< For messages. */

    /* These may differ between ranks. */
    test_memory_t send_memory, receive_memory;
    bool second_gpu; /**< The receive buffer is on another GPU than the send buffer. */
} choices_t;

typedef struct {
    choices_t choices;
    const team_t *team;
    call_t call;
    MPI_Request request;
    bool sends, receives; /**< Whether each buffer is significant on this rank. */
    bool in_place;
    twin_t send, receive;
    int input_count, output_count; /**< Of a reduction. */
    span_t left_over;              /**< The input past the output of an in-place reduce_scatter. */
    int round;
    MPI_Datatype own_types[2 * MAX_RANKS + 2];
    int own_type_count;
} trial_t;

/** Anything that `team` allows, with blocks of up to `most` bytes. The same draws on each rank. */
choices_t trial_draw(const team_t *team, test_random_t *random, size_t most);

/** Sets up the arguments and buffers, and the request if it is persistent. */
trial_t *trial_create(const team_t *team, choices_t choices);

/** Writes new inputs and works out the result to expect. Collective and blocking. */
void trial_prepare(trial_t *trial);

/** Makes or starts the call; `trial->request` then needs completing. */
int trial_start(trial_t *trial);

/** Starts and completes the call. Returns the first error. */
int trial_run(trial_t *trial);

/** Checks both buffers, then overwrites them as a program may, in case a peer still reads them. */
void trial_check(trial_t *trial);

/** Frees the trial's derived types and its operation early. */
void trial_free_handles(trial_t *trial);

void trial_free(trial_t *trial);

/** All of the above; a persistent request is used twice. */
void trial_try(const team_t *team, choices_t choices);

#endif
