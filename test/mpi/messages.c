/* Messages deliver the right bytes in every mode, whichever path they take. Any number of ranks. */
#include "test/mpi/ring.h"

static void check_status(const MPI_Status *status, const ring_t *ring, int size)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    CHECK_EQUAL(count, size);
    CHECK_EQUAL(status->MPI_SOURCE, ring->previous);
    CHECK_EQUAL(status->MPI_TAG, RING_TAG);
}

static void check_delivery(const MPI_Status *status, const ring_t *ring)
{
    check_status(status, ring, ring->size);
    ring_check(ring, ring->in.size);
}

/* A send is complete when its buffer may be reused, so spoil it before the receive is awaited. */
static void spoil_and_receive(const ring_t *ring, MPI_Request *receive)
{
    MPI_Status status;
    test_fill(&ring->out, 0);
    MPI_Wait(receive, &status);
    check_delivery(&status, ring);
}

static void post_receive_everywhere(const ring_t *ring, MPI_Request *receive)
{
    ring_start_receive(ring, receive);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void attach_send_buffer(const ring_t *ring)
{
    const int size = ring->size + MPI_BSEND_OVERHEAD + (int) (4 * KIB);
    MPI_Buffer_attach(test_malloc((size_t) size), size);
}

static void detach_send_buffer(void)
{
    void *buffer;
    int size;
    MPI_Buffer_detach((void *) &buffer, &size);
    free(buffer);
}

static void try_all_memory_kinds(int distance)
{
    static const size_t more_sizes[] = {0, 1, 1025, 5000, 70001, MIB + 3};
    for (test_memory_t from = 0; from < TEST_MEMORY_KINDS; from++) {
        for (test_memory_t to = 0; to < TEST_MEMORY_KINDS; to++) {
            for (size_t size = 0; size < COUNT_OF(more_sizes); size++) {
                ring_try(from, to, more_sizes[size], distance);
            }
        }
    }
}

static void all_memory_kinds_reach_a_peer(void)
{
    try_all_memory_kinds(1);
}

static void all_memory_kinds_reach_oneself(void)
{
    try_all_memory_kinds(0);
}

static void sizes_round_the_protocol_limits_arrive(void)
{
    static const size_t limits[] = {256, KIB, 4 * KIB, 32 * KIB, 64 * KIB};
    for (size_t limit = 0; limit < COUNT_OF(limits); limit++) {
        /* Headers count towards the limits. */
        for (size_t size = limits[limit] - 96; size <= limits[limit] + 8; size += 8) {
            ring_try(TEST_DEVICE, TEST_DEVICE, size, 0);
            ring_try(TEST_DEVICE, TEST_DEVICE, size + 1, 1);
        }
    }
}

RING_CASE(blocking_sends_of_every_mode_arrive)
{
    __typeof__(MPI_Send) *const sends[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    for (size_t mode = 0; mode < COUNT_OF(sends); mode++) {
        MPI_Request receive;
        ring_refill(ring);
        attach_send_buffer(ring);
        post_receive_everywhere(ring, &receive);
        sends[mode](ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD);
        spoil_and_receive(ring, &receive);
        detach_send_buffer();
    }
}

RING_CASE(nonblocking_sends_of_every_mode_arrive)
{
    __typeof__(MPI_Isend) *const sends[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    for (size_t mode = 0; mode < COUNT_OF(sends); mode++) {
        MPI_Request receive, send;
        ring_refill(ring);
        attach_send_buffer(ring);
        post_receive_everywhere(ring, &receive);
        sends[mode](ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD,
                    &send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        spoil_and_receive(ring, &receive);
        detach_send_buffer();
    }
}

RING_CASE(persistent_sends_of_every_mode_carry_new_data_at_each_start)
{
    __typeof__(MPI_Send_init) *const inits[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init,
                                                MPI_Bsend_init};
    for (size_t mode = 0; mode < COUNT_OF(inits); mode++) {
        MPI_Request receive, send;
        MPI_Recv_init(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                      &receive);
        inits[mode](ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD,
                    &send);
        for (int start = 0; start < 2; start++) {
            ring_refill(ring);
            attach_send_buffer(ring);
            MPI_Start(&receive);
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Start(&send);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            spoil_and_receive(ring, &receive);
            detach_send_buffer();
        }
        MPI_Request_free(&receive);
        MPI_Request_free(&send);
    }
}

static void startall_takes_requests_of_mixed_memory_kinds(void)
{
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL, TEST_HOST};
    ring_t rings[COUNT_OF(kinds)];
    MPI_Request requests[2 * COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        const ring_t *ring = &rings[i];
        rings[i] = ring_open(kinds[i], kinds[(i + 1) % COUNT_OF(kinds)], 100 * KIB, 1);
        MPI_Recv_init(ring->in.data, ring->size, MPI_BYTE, ring->previous, (int) i, MPI_COMM_WORLD,
                      &requests[2 * i]);
        MPI_Send_init(ring->out.data, ring->size, MPI_BYTE, ring->next, (int) i, MPI_COMM_WORLD,
                      &requests[2 * i + 1]);
    }
    for (int start = 0; start < 3; start++) {
        MPI_Startall(COUNT_OF(requests), requests);
        MPI_Waitall(COUNT_OF(requests), requests, MPI_STATUSES_IGNORE);
        for (size_t i = 0; i < COUNT_OF(rings); i++) {
            ring_check(&rings[i], rings[i].in.size);
            ring_refill(&rings[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        MPI_Request_free(&requests[2 * i]);
        MPI_Request_free(&requests[2 * i + 1]);
        ring_close(&rings[i]);
    }
}

RING_CASE(buffered_send_completes_before_its_receive_is_posted)
{
    MPI_Request receive;
    attach_send_buffer(ring);
    MPI_Bsend(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD);
    test_fill(&ring->out, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    ring_start_receive(ring, &receive);
    spoil_and_receive(ring, &receive);
    detach_send_buffer();
}

RING_CASE(synchronous_send_waits_for_its_receive)
{
    MPI_Request receive, send;
    int done;
    MPI_Issend(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD, &send);
    MPI_Probe(ring->previous, RING_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    ring_start_receive(ring, &receive);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    spoil_and_receive(ring, &receive);
}

RING_CASE(sendrecv_arrives)
{
    MPI_Status status;
    MPI_Sendrecv(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, ring->in.data,
                 ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD, &status);
    check_delivery(&status, ring);
}

RING_CASE(sendrecv_replace_replaces)
{
    MPI_Status status;
    test_fill(&ring->in, ring_key(ring, test_rank));
    MPI_Sendrecv_replace(ring->in.data, ring->size, MPI_BYTE, ring->next, RING_TAG, ring->previous,
                         RING_TAG, MPI_COMM_WORLD, &status);
    check_delivery(&status, ring);
}

RING_CASE(partitioned_sends_arrive)
{
    enum {
        PARTITIONS = 3
    };
    const int each = ring->size / PARTITIONS;
    MPI_Request requests[2];
    MPI_Precv_init(ring->in.data, PARTITIONS, each, MPI_BYTE, ring->previous, RING_TAG,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(ring->out.data, PARTITIONS, each, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &requests[1]);
    for (int start = 0; start < 2; start++) {
        /* The data is written after the start: only MPI_Pready may let it be read. */
        ring_refill(ring);
        test_fill(&ring->out, 0);
        MPI_Start(&requests[0]);
        MPI_Start(&requests[1]);
        test_fill(&ring->out, ring_key(ring, test_rank));
        for (int partition = PARTITIONS - 1; partition >= 0; partition--) {
            MPI_Pready(partition, requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        ring_check(ring, (size_t) each * PARTITIONS);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

RING_CASE(probe_gives_the_real_envelope_and_length)
{
    MPI_Request send;
    MPI_Status status;
    ring_start_send(ring, &send);
    MPI_Probe(ring->previous, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    check_status(&status, ring, ring->size);
    MPI_Recv(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
             &status);
    check_delivery(&status, ring);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

RING_CASE(matched_probe_and_receive_arrive)
{
    MPI_Request send;
    MPI_Message message;
    MPI_Status status;
    ring_start_send(ring, &send);
    MPI_Mprobe(ring->previous, RING_TAG, MPI_COMM_WORLD, &message, &status);
    check_status(&status, ring, ring->size);
    MPI_Mrecv(ring->in.data, ring->size, MPI_BYTE, &message, &status);
    check_delivery(&status, ring);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

RING_CASE(nonblocking_matched_probe_and_receive_arrive)
{
    MPI_Request receive, send;
    MPI_Message message;
    ring_start_send(ring, &send);
    for (int found = 0; !found;) {
        MPI_Improbe(ring->previous, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message,
                    MPI_STATUS_IGNORE);
    }
    MPI_Imrecv(ring->in.data, ring->size, MPI_BYTE, &message, &receive);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    spoil_and_receive(ring, &receive);
}

RING_CASE(wildcard_receive_reports_source_and_tag)
{
    MPI_Request receive;
    MPI_Irecv(ring->in.data, ring->size, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
              &receive);
    MPI_Send(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD);
    spoil_and_receive(ring, &receive);
    MPI_Barrier(MPI_COMM_WORLD);
}

RING_CASE(cancelled_receive_writes_nothing_and_matches_nothing)
{
    MPI_Request receive;
    ring_start_receive(ring, &receive);
    CHECK(test_cancel(&receive));
    ring_check(ring, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    ring_pass(ring);
    ring_check(ring, ring->in.size);
}

RING_CASE(cancel_after_the_match_still_delivers)
{
    MPI_Request receive, send;
    ring_start_send(ring, &send);
    MPI_Probe(ring->previous, RING_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ring_start_receive(ring, &receive);
    CHECK(!test_cancel(&receive));
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    ring_check(ring, ring->in.size);
}

RING_CASE(freed_send_request_still_delivers)
{
    MPI_Request send;
    MPI_Status status;
    ring_start_send(ring, &send);
    MPI_Request_free(&send);
    MPI_Recv(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
             &status);
    check_delivery(&status, ring);
    MPI_Barrier(MPI_COMM_WORLD);
}

RING_CASE(short_message_leaves_the_rest_of_the_receive_alone)
{
    const int size = ring->size / 2;
    MPI_Status status;
    MPI_Sendrecv(ring->out.data, size, MPI_BYTE, ring->next, RING_TAG, ring->in.data, ring->size,
                 MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD, &status);
    check_status(&status, ring, size);
    ring_check(ring, (size_t) size);
}

RING_CASE(null_process_moves_nothing)
{
    MPI_Status status;
    MPI_Sendrecv(ring->out.data, ring->size, MPI_BYTE, MPI_PROC_NULL, RING_TAG, ring->in.data,
                 ring->size, MPI_BYTE, MPI_PROC_NULL, RING_TAG, MPI_COMM_WORLD, &status);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    ring_check(ring, 0);
}

typedef enum {
    POSTED_EARLY,
    BLOCKING,
    MATCHED,
    PERSISTENT,
    RECEIVE_STYLES
} receive_style_t;

static int send_and_receive_into(const ring_t *ring, int room, receive_style_t style)
{
    MPI_Request receive, send;
    MPI_Message message;
    int result;
    if (POSTED_EARLY == style) {
        MPI_Irecv(ring->in.data, room, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                  &receive);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    ring_start_send(ring, &send);
    if (POSTED_EARLY == style) {
        result = MPI_Wait(&receive, MPI_STATUS_IGNORE);
    } else if (BLOCKING == style) {
        result = MPI_Recv(ring->in.data, room, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE);
    } else if (MATCHED == style) {
        MPI_Mprobe(ring->previous, RING_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        result = MPI_Mrecv(ring->in.data, room, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv_init(ring->in.data, room, MPI_BYTE, ring->previous, RING_TAG, MPI_COMM_WORLD,
                      &receive);
        MPI_Start(&receive);
        result = MPI_Wait(&receive, MPI_STATUS_IGNORE);
        if (MPI_REQUEST_NULL != receive) {
            MPI_Request_free(&receive);
        }
    }
    CHECK_MPI(MPI_Wait(&send, MPI_STATUS_IGNORE));
    return result;
}

RING_CASE(truncated_receive_is_an_error_and_writes_nothing_past_its_end)
{
    /* What Open MPI does between two host buffers is not ours to change. */
    if (TEST_HOST == ring->out.kind && TEST_HOST == ring->in.kind) {
        return;
    }
    const int rooms[] = {0, 5, ring->size / 2, ring->size - 1};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (size_t try = 0; try < COUNT_OF(rooms) * RECEIVE_STYLES; try++) {
        const int room = rooms[try / RECEIVE_STYLES];
        const receive_style_t style = try % RECEIVE_STYLES;
        test_describe("%d bytes of %s memory from rank %d into %d of %s memory, style %d",
                      ring->size, test_memory_name(ring->out.kind), ring->previous, room,
                      test_memory_name(ring->in.kind), style);
        ring_refill(ring);
        CHECK_MPI_ERROR(send_and_receive_into(ring, room, style), MPI_ERR_TRUNCATE);

        /* MPI leaves the posted bytes undefined. */
        const test_buffer_t posted = test_slice(&ring->in, 0, (size_t) room);
        test_fill(&posted, ring_key(ring, ring->previous));
        ring_check(ring, posted.size);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(all_memory_kinds_reach_a_peer),
        TEST_CASE(all_memory_kinds_reach_oneself),
        TEST_CASE(sizes_round_the_protocol_limits_arrive),
        TEST_CASE(blocking_sends_of_every_mode_arrive),
        TEST_CASE(nonblocking_sends_of_every_mode_arrive),
        TEST_CASE(persistent_sends_of_every_mode_carry_new_data_at_each_start),
        TEST_CASE(startall_takes_requests_of_mixed_memory_kinds),
        TEST_CASE(buffered_send_completes_before_its_receive_is_posted),
        TEST_CASE(synchronous_send_waits_for_its_receive),
        TEST_CASE(sendrecv_arrives),
        TEST_CASE(sendrecv_replace_replaces),
        TEST_CASE(partitioned_sends_arrive),
        TEST_CASE(probe_gives_the_real_envelope_and_length),
        TEST_CASE(matched_probe_and_receive_arrive),
        TEST_CASE(nonblocking_matched_probe_and_receive_arrive),
        TEST_CASE(wildcard_receive_reports_source_and_tag),
        TEST_CASE(cancelled_receive_writes_nothing_and_matches_nothing),
        TEST_CASE(cancel_after_the_match_still_delivers),
        TEST_CASE(freed_send_request_still_delivers),
        TEST_CASE(short_message_leaves_the_rest_of_the_receive_alone),
        TEST_CASE(null_process_moves_nothing),
        TEST_CASE(truncated_receive_is_an_error_and_writes_nothing_past_its_end),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
