/* Makes any collective call in any of its forms. */
#include "test/mpi/collectives/call.h"

#include <stdlib.h>

const signature_t signatures[COLLECTIVES] = {
    [REDUCE] = {"reduce", .root = TO_ROOT},
    [ALLREDUCE] = {"allreduce", .root = NO_ROOT},
    [REDUCE_SCATTER] = {"reduce_scatter", .send_each = true, .counts = COUNT_BY_RECEIVER},
    [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", .send_each = true},
    [SCAN] = {"scan", .root = NO_ROOT},
    [EXSCAN] = {"exscan", .root = NO_ROOT},
    [BCAST] = {"bcast", .root = FROM_ROOT},
    [GATHER] = {"gather", .receive_each = true, .root = TO_ROOT},
    [GATHERV] = {"gatherv", .receive_each = true, .root = TO_ROOT, .counts = COUNT_BY_SENDER},
    [SCATTER] = {"scatter", .send_each = true, .root = FROM_ROOT},
    [SCATTERV] = {"scatterv", .send_each = true, .root = FROM_ROOT, .counts = COUNT_BY_RECEIVER},
    [ALLGATHER] = {"allgather", .receive_each = true},
    [ALLGATHERV] = {"allgatherv", .receive_each = true, .counts = COUNT_BY_SENDER},
    [ALLTOALL] = {"alltoall", .send_each = true, .receive_each = true},
    [ALLTOALLV] = {"alltoallv", .send_each = true, .receive_each = true, .counts = COUNT_BY_PAIR},
    [ALLTOALLW] = {"alltoallw", .send_each = true, .receive_each = true, .counts = COUNT_BY_PAIR,
                   .type_each = true},
    [NEIGHBOR_ALLGATHER] = {"neighbor_allgather", .receive_each = true},
    [NEIGHBOR_ALLGATHERV] = {"neighbor_allgatherv", .receive_each = true,
                             .counts = COUNT_BY_SENDER},
    [NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", .send_each = true, .receive_each = true},
    [NEIGHBOR_ALLTOALLV] = {"neighbor_alltoallv", .send_each = true, .receive_each = true,
                            .counts = COUNT_BY_PAIR},
    [NEIGHBOR_ALLTOALLW] = {"neighbor_alltoallw", .send_each = true, .receive_each = true,
                            .counts = COUNT_BY_PAIR, .type_each = true},
};

const char *const form_names[FORMS] = {"blocking", "non-blocking", "persistent"};

#define IN_FORM(Name, name, suffix, ...)                                                           \
    (BLOCKING == call->form ? MPI_##Name##suffix(__VA_ARGS__, call->comm)                          \
     : NONBLOCKING == call->form                                                                   \
         ? MPI_I##name##suffix(__VA_ARGS__, call->comm, request)                                   \
         : MPI_##Name##_init##suffix(__VA_ARGS__, call->comm, MPI_INFO_NULL, request))

/* The two widths differ only in the functions' suffix and in which arrays they take. */
#define DEFINE_ISSUE(function, c, counts, displacements)                                           \
    static int function(const call_t *call, const void *from, void *to, MPI_Request *request)      \
    {                                                                                              \
        const layout_t *s = &call->send, *r = &call->receive;                                      \
        switch (call->collective) {                                                                \
        case REDUCE:                                                                               \
            return IN_FORM(Reduce, reduce, c, from, to, r->count, r->type, call->op, call->root);  \
        case ALLREDUCE:                                                                            \
            return IN_FORM(Allreduce, allreduce, c, from, to, r->count, r->type, call->op);        \
        case REDUCE_SCATTER:                                                                       \
            return IN_FORM(Reduce_scatter, reduce_scatter, c, from, to, r->counts, r->type,        \
                           call->op);                                                              \
        case REDUCE_SCATTER_BLOCK:                                                                 \
            return IN_FORM(Reduce_scatter_block, reduce_scatter_block, c, from, to, r->count,      \
                           r->type, call->op);                                                     \
        case SCAN:                                                                                 \
            return IN_FORM(Scan, scan, c, from, to, r->count, r->type, call->op);                  \
        case EXSCAN:                                                                               \
            return IN_FORM(Exscan, exscan, c, from, to, r->count, r->type, call->op);              \
        case BCAST:                                                                                \
            return IN_FORM(Bcast, bcast, c, to, r->count, r->type, call->root);                    \
        case GATHER:                                                                               \
            return IN_FORM(Gather, gather, c, from, s->count, s->type, to, r->count, r->type,      \
                           call->root);                                                            \
        case GATHERV:                                                                              \
            return IN_FORM(Gatherv, gatherv, c, from, s->count, s->type, to, r->counts,            \
                           r->displacements, r->type, call->root);                                 \
        case SCATTER:                                                                              \
            return IN_FORM(Scatter, scatter, c, from, s->count, s->type, to, r->count, r->type,    \
                           call->root);                                                            \
        case SCATTERV:                                                                             \
            return IN_FORM(Scatterv, scatterv, c, from, s->counts, s->displacements, s->type, to,  \
                           r->count, r->type, call->root);                                         \
        case ALLGATHER:                                                                            \
            return IN_FORM(Allgather, allgather, c, from, s->count, s->type, to, r->count,         \
                           r->type);                                                               \
        case ALLGATHERV:                                                                           \
            return IN_FORM(Allgatherv, allgatherv, c, from, s->count, s->type, to, r->counts,      \
                           r->displacements, r->type);                                             \
        case ALLTOALL:                                                                             \
            return IN_FORM(Alltoall, alltoall, c, from, s->count, s->type, to, r->count, r->type); \
        case ALLTOALLV:                                                                            \
            return IN_FORM(Alltoallv, alltoallv, c, from, s->counts, s->displacements, s->type,    \
                           to, r->counts, r->displacements, r->type);                              \
        case ALLTOALLW:                                                                            \
            return IN_FORM(Alltoallw, alltoallw, c, from, s->counts, s->displacements, s->types,   \
                           to, r->counts, r->displacements, r->types);                             \
        case NEIGHBOR_ALLGATHER:                                                                   \
            return IN_FORM(Neighbor_allgather, neighbor_allgather, c, from, s->count, s->type, to, \
                           r->count, r->type);                                                     \
        case NEIGHBOR_ALLGATHERV:                                                                  \
            return IN_FORM(Neighbor_allgatherv, neighbor_allgatherv, c, from, s->count, s->type,   \
                           to, r->counts, r->displacements, r->type);                              \
        case NEIGHBOR_ALLTOALL:                                                                    \
            return IN_FORM(Neighbor_alltoall, neighbor_alltoall, c, from, s->count, s->type, to,   \
                           r->count, r->type);                                                     \
        case NEIGHBOR_ALLTOALLV:                                                                   \
            return IN_FORM(Neighbor_alltoallv, neighbor_alltoallv, c, from, s->counts,             \
                           s->displacements, s->type, to, r->counts, r->displacements, r->type);   \
        case NEIGHBOR_ALLTOALLW:                                                                   \
            return IN_FORM(Neighbor_alltoallw, neighbor_alltoallw, c, from, s->counts,             \
                           s->wide_displacements, s->types, to, r->counts, r->wide_displacements,  \
                           r->types);                                                              \
        default:                                                                                   \
            abort();                                                                               \
        }                                                                                          \
    }

DEFINE_ISSUE(issue_narrow, , counts, displacements)
#if OMPI_MAJOR_VERSION >= 6
DEFINE_ISSUE(issue_wide, _c, wide_counts, wide_displacements)
#else
#define issue_wide issue_narrow
#endif

static void widen(layout_t *side)
{
    for (int i = 0; i < MAX_RANKS; i++) {
        side->wide_counts[i] = side->counts[i];
        side->wide_displacements[i] = side->displacements[i];
    }
}

int call_issue(call_t *call, const void *send, void *receive, MPI_Request *request)
{
    int (*const by_width[])(const call_t *, const void *, void *, MPI_Request *) = {issue_narrow,
                                                                                    issue_wide};
    widen(&call->send);
    widen(&call->receive);
    *request = MPI_REQUEST_NULL;
    return by_width[call->wide](call, send, receive, request);
}

int call_run(call_t *call, const void *send, void *receive)
{
    MPI_Request request;
    int rc = call_issue(call, send, receive, &request);
    if (MPI_SUCCESS == rc && PERSISTENT == call->form) {
        rc = MPI_Start(&request);
    }
    if (MPI_SUCCESS == rc) {
        rc = MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (MPI_REQUEST_NULL != request) {
        MPI_Request_free(&request);
    }
    return rc;
}
