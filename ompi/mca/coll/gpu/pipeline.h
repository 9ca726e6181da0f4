/* A large reduction in progress: the state that its driver and its stages share. */
#ifndef COLL_GPU_PIPELINE_H
#define COLL_GPU_PIPELINE_H

#include "ompi/mca/coll/gpu/reduction.h"
#include "ompi/mca/coll/gpu/sharing.h"

#define COLL_CHUNKS_IN_FLIGHT 2

/** A chunk takes these in turn. Each has its own tag. */
typedef enum {
    COLL_COLLECT,
    COLL_FOLD,
    COLL_ACKNOWLEDGE,
    COLL_COLLECT_LANE,
    COLL_FOLD_LANE,
    COLL_DELIVER,
    COLL_DELIVER_IN_NODE,
    COLL_STAGES
} coll_stage_t;

/** Room at one level for a part from each member. */
typedef struct {
    ptrdiff_t origin; /**< from the start of the workspace to the first slot's buffer address */
    size_t stride;
} coll_slots_t;

typedef struct {
    size_t index;
    coll_stage_t stage; /**< the one that has begun and not ended */
    coll_batch_t batch;
    cuda_job_t job;
    bool job_running;

    char *workspace;
    cuda_buffer_t *pooled; /**< NULL if the workspace is from malloc */

    /* The latest fold. */
    coll_range_t part;
    void **operands; /**< by member */
    int seed;        /**< the member into whose data a fold on the host accumulates */
    char *result;
    bool result_in_output;
} coll_chunk_t;

typedef struct {
    gpu_request_t super;
    coll_plan_t plan;
    coll_operands_t data;
    ompi_datatype_t *type;
    ompi_op_t *op;
    cuda_reduce_t kernel;
    bool has_kernel;
    int tag;
    coll_slots_t slots[COLL_MAX_LEVELS];
    size_t workspace_bytes;

    /* Set anew at each start. */
    cuda_context_t *gpu; /**< where this rank folds; NULL on the host */
    bool input_in_reach, output_in_reach;
    int status;
    coll_sharing_t sharing;
    size_t begun, finished; /**< chunks */
    coll_chunk_t chunks[COLL_CHUNKS_IN_FLIGHT];
} coll_pipeline_t;

/** Posts the messages, or starts the fold, of `chunk->stage`. */
void coll_stage_begin(coll_pipeline_t *pipeline, coll_chunk_t *chunk);

/** Never waits. */
bool coll_stage_done(coll_pipeline_t *pipeline, coll_chunk_t *chunk);

#endif
