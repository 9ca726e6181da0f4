/*
 * Messages that are posted together and awaited together.
 *
 * A collective that has failed on this rank still posts all its messages, but sends them empty.
 * Their receivers fail in turn, so nobody waits for ever and nobody takes wrong data for a result.
 */
#ifndef COLL_GPU_BATCH_H
#define COLL_GPU_BATCH_H

#include "ompi/mca/coll/gpu/call.h"

typedef struct {
    ompi_request_t *request;
    size_t expected; /**< bytes, for a receive */
} coll_message_t;

/** Set the first three fields and zero the rest. */
typedef struct {
    ompi_communicator_t *comm;
    int tag;
    int *status; /**< of the whole collective: keeps its first error */
    coll_message_t *messages;
    int count, capacity;
} coll_batch_t;

void coll_batch_send(coll_batch_t *batch, coll_block_t block, int peer);
void coll_batch_receive(coll_batch_t *batch, coll_block_t block, int peer);

/** Never waits. Once it is true the batch is empty, and can be used again. */
bool coll_batch_done(coll_batch_t *batch);

void coll_batch_free(coll_batch_t *batch);

static inline void coll_keep_first_error(int *status, int rc)
{
    if (OMPI_SUCCESS == *status) {
        *status = rc;
    }
}

static inline coll_block_t coll_bytes(void *bytes, size_t count)
{
    return (coll_block_t){bytes, count, MPI_BYTE};
}

#endif
