/* Every collective and its arguments, and from those the inline calls to the module below. */
#ifndef OMPI_CUDA_COLL_TABLE_H
#define OMPI_CUDA_COLL_TABLE_H

#include "ompi/coll/tag.h"

/* Each list gives the arguments before the communicator as X(type, name, field of coll_call_t). */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, names and fields.
#define NOTHING(X)
#define FROM(X) X(const void *, from, send.buffer)
#define TO(X) X(void *, to, receive.buffer)
#define COUNT(X, side) X(coll_count_t, side##_count, side.count)
#define COUNTS(X, side) X(coll_counts_t, side##_counts, side.counts)
#define PLACES(X, side) X(coll_displacements_t, side##_displacements, side.displacements)
#define TYPE(X, side) X(ompi_datatype_t *, side##_type, side.type)
#define TYPES(X, side) X(ompi_datatype_t *const *, side##_types, side.types)
#define OP(X) X(ompi_op_t *, op, op)
#define ROOT(X) X(int, root, root)

#define EQUAL(X, side) COUNT(X, side) TYPE(X, side)
#define VARYING(X, side) COUNTS(X, side) PLACES(X, side) TYPE(X, side)
#define GENERAL(X, side) COUNTS(X, side) PLACES(X, side) TYPES(X, side)

#define REDUCTION(X) FROM(X) TO(X) EQUAL(X, receive) OP(X)
#define REDUCE(X) REDUCTION(X) ROOT(X)
#define REDUCE_SCATTER(X) FROM(X) TO(X) COUNTS(X, receive) TYPE(X, receive) OP(X)
#define BCAST(X) TO(X) EQUAL(X, receive) ROOT(X)
#define MOVE(X) FROM(X) EQUAL(X, send) TO(X) EQUAL(X, receive)
#define ROOTED_MOVE(X) MOVE(X) ROOT(X)
#define ALLGATHERV(X) FROM(X) EQUAL(X, send) TO(X) VARYING(X, receive)
#define GATHERV(X) ALLGATHERV(X) ROOT(X)
#define SCATTERV(X) FROM(X) VARYING(X, send) TO(X) EQUAL(X, receive) ROOT(X)
#define ALLTOALLV(X) FROM(X) VARYING(X, send) TO(X) VARYING(X, receive)
#define ALLTOALLW(X) FROM(X) GENERAL(X, send) TO(X) GENERAL(X, receive)

#define COLLECTIVES(X) \
    X(reduce,               COLL_REDUCE,               REDUCE,         coll_reduce) \
    X(allreduce,            COLL_ALLREDUCE,            REDUCTION,      coll_reduce) \
    X(reduce_scatter,       COLL_REDUCE_SCATTER,       REDUCE_SCATTER, coll_reduce) \
    X(reduce_scatter_block, COLL_REDUCE_SCATTER_BLOCK, REDUCTION,      coll_reduce) \
    X(scan,                 COLL_SCAN,                 REDUCTION,      coll_reduce) \
    X(exscan,               COLL_EXSCAN,               REDUCTION,      coll_reduce) \
    X(bcast,                COLL_BCAST,                BCAST,          coll_move) \
    X(gather,               COLL_GATHER,               ROOTED_MOVE,    coll_move) \
    X(gatherv,              COLL_GATHERV,              GATHERV,        coll_move) \
    X(scatter,              COLL_SCATTER,              ROOTED_MOVE,    coll_move) \
    X(scatterv,             COLL_SCATTERV,             SCATTERV,       coll_move) \
    X(allgather,            COLL_ALLGATHER,            MOVE,           coll_move) \
    X(allgatherv,           COLL_ALLGATHERV,           ALLGATHERV,     coll_move) \
    X(alltoall,             COLL_ALLTOALL,             MOVE,           coll_move) \
    X(alltoallv,            COLL_ALLTOALLV,            ALLTOALLV,      coll_move) \
    X(alltoallw,            COLL_ALLTOALLW,            ALLTOALLW,      coll_move)

/* The arguments after the communicator. */
#define COLL_BLOCKING_TAIL(X)
#define COLL_NONBLOCKING_TAIL(X) X(ompi_request_t **, request, request)
#define COLL_PERSISTENT_TAIL(X) X(struct ompi_info_t *, info, info) COLL_NONBLOCKING_TAIL(X)

#define IN_EACH_FORM(X, name, ...) \
    X(name, COLL_BLOCKING, __VA_ARGS__) \
    X(i##name, COLL_NONBLOCKING, __VA_ARGS__) \
    X(name##_init, COLL_PERSISTENT, __VA_ARGS__)

#define AS_PARAMETER(type, name, field) type name,
#define AS_NAME(type, name, field) name,
#define AS_ARGUMENT(type, name, field) call->field,
#define LOWER_FORM(name, FORM, KIND, ARGUMENTS, serve) \
    static inline int lower_##name(const coll_call_t *call) \
    { \
        const mca_coll_base_comm_coll_t *lower = &call->module->lower; \
        const bool guarded = COLL_BLOCKING != FORM && \
                             coll_tags_allow_delay(call->module, lower->coll_##name##_module) && \
                             coll_tags_guard(call->module); \
        const int rc = lower->coll_##name(ARGUMENTS(AS_ARGUMENT) call->comm, \
                                          FORM##_TAIL(AS_ARGUMENT) lower->coll_##name##_module); \
        coll_tags_unguard(guarded); \
        return rc; \
    }
#define LOWER(...) IN_EACH_FORM(LOWER_FORM, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

COLLECTIVES(LOWER)

#endif
