/* Posts and completes a collective's messages through the pml, which takes any kind of memory. */
#include "ompi/mca/coll/gpu/batch.h"

#include "ompi/mca/pml/pml.h"

static ompi_request_t **add_message(coll_batch_t *batch, size_t expected)
{
    if (batch->count == batch->capacity) {
        batch->capacity = 2 * batch->capacity + 8;
        batch->messages = coll_resize(batch->messages, batch->capacity * sizeof(coll_message_t));
    }
    coll_message_t *message = &batch->messages[batch->count++];
    message->expected = expected;
    return &message->request;
}

static int post_send(const coll_batch_t *batch, coll_block_t block, int peer,
                     ompi_request_t **request)
{
    return MCA_PML_CALL(isend(block.buffer, block.count, block.type, peer, batch->tag,
                              MCA_PML_BASE_SEND_STANDARD, batch->comm, request));
}

void coll_batch_send(coll_batch_t *batch, coll_block_t block, int peer)
{
    ompi_request_t **request = add_message(batch, 0);
    if (OMPI_SUCCESS == *batch->status) {
        *batch->status = post_send(batch, block, peer, request);
    }
    if (OMPI_SUCCESS != *batch->status &&
        OMPI_SUCCESS != post_send(batch, coll_bytes(NULL, 0), peer, request)) {
        cuda->fatal("a collective has failed, and cannot tell its rank %d so.", peer);
    }
}

void coll_batch_receive(coll_batch_t *batch, coll_block_t block, int peer)
{
    ompi_request_t **request = add_message(batch, coll_block_bytes(block));
    if (OMPI_SUCCESS != MCA_PML_CALL(irecv(block.buffer, block.count, block.type, peer, batch->tag,
                                           batch->comm, request))) {
        cuda->fatal("a collective cannot post a receive, which its rank %d would wait for.", peer);
    }
}

bool coll_batch_done(coll_batch_t *batch)
{
    for (; batch->count > 0; batch->count--) {
        coll_message_t *message = &batch->messages[batch->count - 1];
        if (!coll_request_done(message->request)) {
            return false;
        }
        const ompi_status_public_t *status = &message->request->req_status;
        coll_keep_first_error(batch->status, status->MPI_ERROR);
        if (status->_ucount < message->expected) {
            coll_keep_first_error(batch->status, MPI_ERR_OTHER);
        }
        ompi_request_free(&message->request);
    }
    return true;
}

void coll_batch_free(coll_batch_t *batch)
{
    free(batch->messages);
}
