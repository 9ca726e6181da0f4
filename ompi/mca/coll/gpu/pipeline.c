/* Drives the chunks of a large reduction through their stages, within bounded memory. */
#include "ompi/mca/coll/gpu/pipeline.h"

#include "ompi/mca/coll/gpu/kernel.h"

#define SLOT_ALIGNMENT 256

/* Slots have the datatype's own layout, because that is what a user's operation is handed. */
static void lay_out_workspace(coll_pipeline_t *pipeline)
{
    const opal_datatype_t *type = &pipeline->type->super;
    for (int i = 0; i < pipeline->plan.levels; i++) {
        const coll_level_t *level = &pipeline->plan.level[i];
        const ptrdiff_t last = (ptrdiff_t) (level->capacity - 1) * coll_extent(pipeline->type);
        const ptrdiff_t low = (type->true_lb + (last < 0 ? last : 0)) & -SLOT_ALIGNMENT;
        const ptrdiff_t high = type->true_ub + (last > 0 ? last : 0);
        const size_t stride = (high - low + SLOT_ALIGNMENT - 1) & -SLOT_ALIGNMENT;
        pipeline->slots[i] = (coll_slots_t){(ptrdiff_t) pipeline->workspace_bytes - low, stride};
        if (level->own < level->owners) {
            pipeline->workspace_bytes += level->members * stride;
        }
    }
}

static size_t chunks_in_flight(const coll_pipeline_t *pipeline)
{
    const size_t chunks = pipeline->plan.chunks;
    return chunks < COLL_CHUNKS_IN_FLIGHT ? chunks : COLL_CHUNKS_IN_FLIGHT;
}

static void release_workspaces(coll_pipeline_t *pipeline)
{
    for (size_t i = 0; i < COLL_CHUNKS_IN_FLIGHT; i++) {
        coll_chunk_t *chunk = &pipeline->chunks[i];
        if (NULL == chunk->pooled) {
            free(chunk->workspace);
        }
        cuda->release(chunk->pooled);
        chunk->pooled = NULL;
        chunk->workspace = NULL;
    }
}

static bool take_workspaces(coll_pipeline_t *pipeline, cuda_context_t *context, cuda_pool_t pool)
{
    for (size_t i = 0; i < chunks_in_flight(pipeline) && pipeline->workspace_bytes > 0; i++) {
        coll_chunk_t *chunk = &pipeline->chunks[i];
        chunk->pooled = cuda->take(context, pool, pipeline->workspace_bytes);
        if (NULL == chunk->pooled) {
            release_workspaces(pipeline);
            return false;
        }
        chunk->workspace = chunk->pooled->address;
    }
    return true;
}

/* All memory is taken now, so that nothing can stop this rank from receiving what peers send. */
static void choose_where_to_fold(coll_pipeline_t *pipeline)
{
    const gpu_data_t *input = &pipeline->data.input, *output = &pipeline->data.output;
    cuda_context_t *context = NULL != input->context ? input->context : output->context;
    if (NULL != context && pipeline->has_kernel && coll_kernel_allowed(context) &&
        take_workspaces(pipeline, context, CUDA_POOL_SCRATCH)) {
        pipeline->gpu = context;
        pipeline->input_in_reach = coll_kernel_reaches(&pipeline->kernel, context, input);
        pipeline->output_in_reach = coll_kernel_reaches(&pipeline->kernel, context, output);
        cuda->count(cuda_bytes_reduced_direct, input->bytes);
        return;
    }

    pipeline->gpu = NULL;
    pipeline->input_in_reach = NULL == input->context;
    pipeline->output_in_reach = NULL == output->context;
    if (NULL != context) {
        cuda->count(cuda_bytes_reduced_staged, input->bytes);
    }
    if (NULL == context || !take_workspaces(pipeline, context, CUDA_POOL_PINNED)) {
        for (size_t i = 0; i < chunks_in_flight(pipeline); i++) {
            pipeline->chunks[i].workspace = coll_resize(NULL, pipeline->workspace_bytes);
        }
    }
}

static int start(gpu_request_t *request)
{
    coll_pipeline_t *pipeline = (coll_pipeline_t *) request;
    pipeline->status = OMPI_SUCCESS;
    pipeline->begun = pipeline->finished = 0;
    choose_where_to_fold(pipeline);
    const bool lends = NULL != pipeline->gpu && pipeline->input_in_reach;
    coll_sharing_start(&pipeline->sharing, pipeline->gpu, lends ? &pipeline->data.input : NULL);
    return OMPI_SUCCESS;
}

static coll_chunk_t *chunk_at(coll_pipeline_t *pipeline, size_t index)
{
    return &pipeline->chunks[index % COLL_CHUNKS_IN_FLIGHT];
}

static void enter_stage(coll_pipeline_t *pipeline, coll_chunk_t *chunk, coll_stage_t stage)
{
    chunk->stage = stage;
    chunk->batch.tag = pipeline->tag - COLL_SHARING_TAGS - (int) stage;
    if (stage < COLL_STAGES) {
        coll_stage_begin(pipeline, chunk);
    }
}

/* No chunk overtakes an earlier one. So each tag's messages match in order, and an output that is
 * written in place never lands on input that an earlier chunk still needs. */
static void advance_chunks(coll_pipeline_t *pipeline)
{
    coll_stage_t furthest = COLL_STAGES;
    for (size_t index = pipeline->finished; index < pipeline->plan.chunks; index++) {
        if (index == pipeline->finished + COLL_CHUNKS_IN_FLIGHT) {
            return;
        }
        coll_chunk_t *chunk = chunk_at(pipeline, index);
        if (index == pipeline->begun) {
            chunk->index = pipeline->begun++;
            enter_stage(pipeline, chunk, COLL_COLLECT);
        }
        while (chunk->stage < furthest && coll_stage_done(pipeline, chunk)) {
            enter_stage(pipeline, chunk, chunk->stage + 1);
        }
        furthest = chunk->stage;
        pipeline->finished += COLL_STAGES == chunk->stage;
    }
}

static int advance(gpu_request_t *request)
{
    coll_pipeline_t *pipeline = (coll_pipeline_t *) request;
    if (!coll_sharing_settled(&pipeline->sharing)) {
        return OPAL_ERR_RESOURCE_BUSY;
    }
    advance_chunks(pipeline);
    if (pipeline->finished < pipeline->plan.chunks) {
        return OPAL_ERR_RESOURCE_BUSY;
    }
    coll_sharing_end(&pipeline->sharing);
    release_workspaces(pipeline);
    return pipeline->status;
}

static void destroy(gpu_request_t *request)
{
    coll_pipeline_t *pipeline = (coll_pipeline_t *) request;
    for (int i = 0; i < COLL_CHUNKS_IN_FLIGHT; i++) {
        coll_batch_free(&pipeline->chunks[i].batch);
        free(pipeline->chunks[i].operands);
    }
    coll_sharing_free(&pipeline->sharing);
    coll_plan_free(&pipeline->plan);
    OMPI_DATATYPE_RELEASE(pipeline->type);
    OBJ_RELEASE(pipeline->op);
}

int coll_reduce_pipelined(const coll_call_t *call, const coll_operands_t *operands,
                          const coll_layout_t *layout, bool staged)
{
    static const gpu_request_ops_t ops = {.start = start, .advance = advance, .destroy = destroy};
    coll_pipeline_t *pipeline = coll_call_request(call, sizeof(*pipeline), &ops);
    pipeline->data = *operands;
    pipeline->type = call->receive.type;
    pipeline->op = call->op;
    OMPI_DATATYPE_RETAIN(pipeline->type);
    OBJ_RETAIN(pipeline->op);
    pipeline->has_kernel = !staged && coll_kernel_find(call->op, pipeline->type, &pipeline->kernel);
    pipeline->tag = coll_call_tags(call, COLL_SHARING_TAGS + COLL_STAGES);
    coll_plan_init(&pipeline->plan, call, layout, operands->input.count);
    lay_out_workspace(pipeline);

    const coll_batch_t batch = {
        .comm = call->comm, .tag = pipeline->tag, .status = &pipeline->status};
    coll_sharing_init(&pipeline->sharing, &pipeline->plan, batch,
                      pipeline->has_kernel && layout->direct);
    const coll_level_t *levels = pipeline->plan.level;
    for (int i = 0; i < COLL_CHUNKS_IN_FLIGHT; i++) {
        pipeline->chunks[i].batch = batch;
        pipeline->chunks[i].operands =
            coll_allocate(levels[0].members + levels[1].members, sizeof(void *));
    }
    return coll_call_issue(call, &pipeline->super);
}
