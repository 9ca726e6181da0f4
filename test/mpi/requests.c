/* Requests and communicators at the edges of their lives. An even number of ranks. */
#include "test/mpi/ring.h"

RING_CASE(nonblocking_sendrecv_arrives)
{
    MPI_Request request;
    MPI_Isendrecv(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, ring->in.data,
                  ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ring_check(ring, ring->in.size);

    ring_refill(ring);
    test_fill(&ring->in, ring_key(ring, test_rank));
    MPI_Isendrecv_replace(ring->in.data, ring->size, MPI_BYTE, ring->next, RING_TAG, ring->previous,
                          RING_TAG, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ring_check(ring, ring->in.size);
}

RING_CASE(data_has_arrived_once_a_status_query_says_so)
{
    MPI_Request requests[2];
    ring_start_receive(ring, &requests[0]);
    ring_start_send(ring, &requests[1]);
    for (int done = 0; !done;) {
        MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE);
    }
    ring_check(ring, ring->in.size);
    for (int done = 0; !done;) {
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    }
}

RING_CASE(persistent_receive_can_be_cancelled_and_started_again)
{
    MPI_Request receive;
    MPI_Status status;
    MPI_Recv_init(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                  &receive);
    MPI_Wait(&receive, &status);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_ANY_SOURCE);
    for (int cancelling = 1; cancelling >= 0; cancelling--) {
        int cancelled;
        MPI_Start(&receive);
        if (cancelling) {
            MPI_Cancel(&receive);
        } else {
            MPI_Send(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD);
        }
        MPI_Wait(&receive, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK_EQUAL(cancelled, cancelling);
        ring_check(ring, cancelling ? 0 : ring->in.size);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Request_free(&receive);
}

RING_CASE(partition_is_in_place_once_it_is_said_to_have_arrived)
{
    MPI_Request requests[2];
    MPI_Precv_init(ring->in.data, 1, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(ring->out.data, 1, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[1]);
    for (int arrived = 0; !arrived;) {
        MPI_Parrived(requests[0], 0, &arrived);
    }
    ring_check(ring, ring->in.size);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

RING_CASE(messages_outlive_their_communicator_and_datatype)
{
    MPI_Request requests[2];
    MPI_Comm comm;
    MPI_Datatype whole;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(ring->size, MPI_BYTE, &whole);
    MPI_Type_commit(&whole);
    MPI_Irecv(ring->in.data, 1, whole, ring->previous, RING_TAG, comm, &requests[0]);
    MPI_Isend(ring->out.data, 1, whole, ring->next, RING_TAG, comm, &requests[1]);
    MPI_Type_free(&whole);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    ring_check(ring, ring->in.size);
}

RING_CASE(buffered_send_works_from_an_attached_device_buffer)
{
    const test_buffer_t attached = test_buffer(TEST_DEVICE, ring->out.size + 8 * KIB);
    void *detached;
    int size;
    MPI_Buffer_attach(attached.data, (int) attached.size);
    MPI_Bsend(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD);
    MPI_Recv(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    ring_check(ring, ring->in.size);
    MPI_Buffer_detach((void *) &detached, &size);
    CHECK(detached == attached.data);
    test_buffer_free(&attached);
}

static void ranks_may_be_numbered_in_reverse(void)
{
    const int world_rank = test_rank;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &ring_communicator);
    MPI_Comm_rank(ring_communicator, &test_rank);
    for (int distance = 0; distance < test_ranks; distance++) {
        ring_try_each_path(distance);
    }
    MPI_Comm_free(&ring_communicator);
    ring_communicator = MPI_COMM_WORLD;
    test_rank = world_rank;
}

/* The peer has the sender's own number there, so a path chosen by the local group would be wrong.
 */
static void messages_cross_an_intercommunicator(void)
{
    const int half = test_ranks / 2, side = test_rank / half, peer = test_rank % half;
    MPI_Comm own_half, between;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &own_half);
    MPI_Intercomm_create(own_half, 0, MPI_COMM_WORLD, side ? 0 : half, 0, &between);
    for (size_t size = 8; size <= 512 * KIB; size *= 256) {
        const ring_t ring = ring_open(TEST_DEVICE, TEST_DEVICE, size, half);
        MPI_Sendrecv(ring.out.data, ring.size, MPI_BYTE, peer, 0, ring.in.data, ring.size, MPI_BYTE,
                     peer, 0, between, MPI_STATUS_IGNORE);
        ring_check(&ring, size);
        ring_close(&ring);
    }
    MPI_Comm_free(&between);
    MPI_Comm_free(&own_half);
}

static void waitall_without_statuses_reports_an_earlier_failure(void)
{
    const test_buffer_t out = test_buffer_filled(TEST_DEVICE, 16, 1),
                        in = test_buffer(TEST_DEVICE, 8);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int persistent = 0; persistent < 2; persistent++) {
        MPI_Request request;
        (persistent ? MPI_Recv_init : MPI_Irecv)(in.data, (int) in.size, MPI_BYTE, 0, 0, comm,
                                                 &request);
        if (persistent) {
            MPI_Start(&request);
        }
        MPI_Send(out.data, (int) out.size, MPI_BYTE, 0, 0, comm);
        for (int done = 0; !done;) {
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        }
        CHECK_MPI_ERROR(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
        if (MPI_REQUEST_NULL != request) {
            CHECK_MPI(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE)); /* It is inactive now. */
            MPI_Request_free(&request);
        }
    }
    MPI_Comm_free(&comm);
    test_buffer_free(&out);
    test_buffer_free(&in);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(nonblocking_sendrecv_arrives),
        TEST_CASE(data_has_arrived_once_a_status_query_says_so),
        TEST_CASE(persistent_receive_can_be_cancelled_and_started_again),
        TEST_CASE(partition_is_in_place_once_it_is_said_to_have_arrived),
        TEST_CASE(messages_outlive_their_communicator_and_datatype),
        TEST_CASE(buffered_send_works_from_an_attached_device_buffer),
        TEST_CASE(ranks_may_be_numbered_in_reverse),
        TEST_CASE(messages_cross_an_intercommunicator),
        TEST_CASE(waitall_without_statuses_reports_an_earlier_failure),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
