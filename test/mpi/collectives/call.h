/* One collective call as data, so that a test can make it in any form and on any buffers. */
#ifndef TEST_CALL_H
#define TEST_CALL_H

#include <mpi.h>
#include <stdbool.h>

#define MAX_RANKS 5

typedef enum {
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    COLLECTIVES
} collective_t;

#define REDUCTIONS BCAST
#define FIRST_NEIGHBOR NEIGHBOR_ALLGATHER

typedef enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORMS
} form_t;

/** What a collective's arguments mean. */
typedef struct {
    const char *name;
    bool send_each, receive_each; /**< A block for each peer, not one for all. */
    enum {
        NO_ROOT,
        TO_ROOT,
        FROM_ROOT
    } root;
    enum {
        SAME_COUNT,
        COUNT_BY_SENDER,
        COUNT_BY_RECEIVER,
        COUNT_BY_PAIR
    } counts;
    bool type_each; /**< The w forms. */
} signature_t;

extern const signature_t signatures[COLLECTIVES];
extern const char *const form_names[FORMS];

/** The arguments that describe one buffer. A collective reads only those that it takes. */
typedef struct {
    int count;
    MPI_Datatype type;
    int counts[MAX_RANKS];
    int displacements[MAX_RANKS]; /**< In extents of `type`; in bytes for the w forms. */
    MPI_Datatype types[MAX_RANKS];

    /* Filled by call_issue; here because MPI may read them until the request is freed. */
    MPI_Count wide_counts[MAX_RANKS];
    MPI_Aint wide_displacements[MAX_RANKS];
} layout_t;

typedef struct {
    collective_t collective;
    form_t form;
    bool wide; /**< Use the large-count function, where this Open MPI has it. */
    MPI_Comm comm;
    MPI_Op op;
    int root;
    layout_t send, receive; /**< Broadcasts and reductions use `receive` alone. */
} call_t;

/** Makes the call and returns its result. A persistent request comes back inactive. */
int call_issue(call_t *call, const void *send, void *receive, MPI_Request *request);

/** Makes the call, whatever its form, and sees it through. Returns the first error. */
int call_run(call_t *call, const void *send, void *receive);

#endif
