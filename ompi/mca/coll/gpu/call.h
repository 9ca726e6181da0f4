/* A collective call as data, so that one function serves every collective in all three forms. */
#ifndef COLL_GPU_CALL_H
#define COLL_GPU_CALL_H

#include "ompi/mca/coll/gpu/series.h"

#include "ompi/gpu/data.h"
#include "ompi/gpu/request.h"
#include "ompi/op/op.h"

typedef struct coll_module coll_module_t;

typedef enum {
    COLL_REDUCE,
    COLL_ALLREDUCE,
    COLL_REDUCE_SCATTER,
    COLL_REDUCE_SCATTER_BLOCK,
    COLL_SCAN,
    COLL_EXSCAN,
    COLL_BCAST,
    COLL_GATHER,
    COLL_GATHERV,
    COLL_SCATTER,
    COLL_SCATTERV,
    COLL_ALLGATHER,
    COLL_ALLGATHERV,
    COLL_ALLTOALL,
    COLL_ALLTOALLV,
    COLL_ALLTOALLW,
} coll_kind_t;

typedef enum {
    COLL_BLOCKING,
    COLL_NONBLOCKING,
    COLL_PERSISTENT,
} coll_form_t;

/** The arguments that describe one buffer. Those that the collective lacks are zero. */
typedef struct {
    void *buffer;
    coll_count_t count;
    coll_counts_t counts;
    coll_displacements_t displacements;
    ompi_datatype_t *type;
    ompi_datatype_t *const *types;
} coll_side_t;

typedef struct {
    coll_kind_t kind;
    coll_form_t form;
    coll_side_t send, receive; /**< reductions and broadcast keep counts and type in `receive` */
    ompi_op_t *op;
    int root;
    ompi_communicator_t *comm;
    struct ompi_info_t *info;
    ompi_request_t **request;
    coll_module_t *module;
} coll_call_t;

/** One peer's share of a side. */
typedef struct {
    void *buffer;
    size_t count;
    ompi_datatype_t *type;
} coll_block_t;

/** Hands the call to the module that would have served it without us. */
int coll_call_lower(const coll_call_t *call);

/** The first of `count` tags, counting down. Every rank must ask, within the MPI call. */
int coll_call_tags(const coll_call_t *call, int count);

/** Whether any rank says yes. A small blocking collective. */
int coll_call_any(const coll_call_t *call, bool *yes);

/** Hands the request to the program, or runs and frees it if the call is blocking. */
int coll_call_issue(const coll_call_t *call, gpu_request_t *request);

/** A side with one block has it at index 0. */
coll_block_t coll_side_block(const coll_side_t *side, int index);

/** Judges by the first block that is not empty: the blocks of one datatype share one array. */
bool coll_side_on_device(const coll_side_t *side, int blocks);

/** `buffer` may be MPI_BOTTOM, or stand before the memory that a datatype's offsets reach. */
static inline char *coll_offset(const void *buffer, ptrdiff_t bytes)
{
    return (char *) ((uintptr_t) buffer + (uintptr_t) bytes);
}

/** Once it is true, the request's status may be read, whichever thread wrote it. */
static inline bool coll_request_done(ompi_request_t *request)
{
    return REQUEST_COMPLETED == __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE);
}

static inline ptrdiff_t coll_extent(const ompi_datatype_t *type)
{
    return type->super.ub - type->super.lb;
}

static inline size_t coll_block_bytes(coll_block_t block)
{
    return 0 == block.count ? 0 : block.count * block.type->super.size;
}

/*
 * A rank that left a collective early would leave the others waiting for ever, so these end the job
 * when they fail.
 */
void *coll_call_request(const coll_call_t *call, size_t size, const gpu_request_ops_t *ops);
gpu_data_t coll_locate(coll_block_t block);
void *coll_allocate(size_t count, size_t size); /**< zeroed */
void *coll_resize(void *memory, size_t size);   /**< as realloc */

#endif
