/* A collective call as data, so that one function serves every collective in all three forms. */
#ifndef OMPI_CUDA_COLL_CALL_H
#define OMPI_CUDA_COLL_CALL_H

#include "ompi/hooks/series.h"

#include "ompi/coll/board.h"
#include "ompi/coll/kind.h"
#include "ompi/coll/traced.h"
#include "ompi/core/data.h"
#include "ompi/core/request.h"
#include "ompi/core/seating.h"
#include "ompi/op/op.h"

typedef struct coll_choice coll_choice_t;

/** Our module on one communicator. */
typedef struct {
    mca_coll_base_module_t super;
    /** The communicator keeps every enabled module until it is freed, so this needs no references.
     */
    mca_coll_base_comm_coll_t lower;
    struct coll_han *han; /**< see han.h */
    size_t small_below;   /**< see `coll_choice_small_below` */
    coll_board_t board;
    uint64_t rests_until; /**< the roll call before which small reductions do not try to meet */
    const cuda_context_t *primary;         /**< the last context that they found to be primary */
    uint64_t strangers_serve;              /**< see strangers.h */
    const mca_coll_base_module_t *patient; /**< the lower module that may be called late, if any */
    atomic_int put_off;                    /**< calls that wait to be served */
    unsigned votes_called;
    atomic_uint votes_ended;
    atomic_bool votes_are_over;
    bool votes_at_meetings; /**< the last vote found that all ranks can meet */
    bool is_within_call;    /**< that has voted, so the collectives that it is made of need not */
    gpu_seating_t *seating;
    coll_choice_t *choice; /**< like the seating, made when first needed */
} coll_module_t;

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
    coll_traced_t traced;
} coll_call_t;

/** One peer's share of a side. */
typedef struct {
    void *buffer;
    size_t count;
    ompi_datatype_t *type;
} coll_block_t;

/** Of an intra-communicator. Sends nothing, and looks up no record. */
const gpu_seating_t *coll_seating(const coll_call_t *call);

/** Hands the request to the program, or runs and frees it if the call is blocking. */
int coll_call_issue(const coll_call_t *call, gpu_request_t *request);

/** A side with one block has it at index 0. */
coll_block_t coll_side_block(const coll_side_t *side, int index);
size_t coll_side_bytes(const coll_side_t *side, int blocks);

typedef struct {
    cuda_context_t *context; /**< NULL if all of it is host memory */
    bool starts_on_host;     /**< a block does, and may run on into that context's memory */
    cuda_range_t on_host;    /**< all blocks, if they are one run of plain host memory */
} coll_place_t;

/**
 * Judges by the lowest block that is not empty, since the blocks of one datatype share one array.
 * Only VMM memory says nothing about the rest.
 */
coll_place_t coll_side_place(const coll_side_t *side, int blocks);

/** Looks at every block, and gives the context of the first on a GPU. */
cuda_context_t *coll_side_find_device(const coll_side_t *side, int blocks);

static inline bool coll_side_on_device(const coll_side_t *side, int blocks)
{
    return NULL != coll_side_place(side, blocks).context;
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

#endif
