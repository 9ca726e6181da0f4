/*
 * What a chunk of a large reduction does in each stage. Data that is not where it is needed moves
 * as a message, even within a rank: the pml knows every kind of memory and every datatype.
 */
#include "ompi/mca/coll/gpu/kernel.h"
#include "ompi/mca/coll/gpu/pipeline.h"

/* `range` within a buffer that begins with element `first`. */
static coll_block_t block_in(const coll_pipeline_t *pipeline, const void *buffer, size_t first,
                             coll_range_t range)
{
    const ptrdiff_t offset = (ptrdiff_t) (range.first - first) * coll_extent(pipeline->type);
    return (coll_block_t){coll_offset(buffer, offset), range.count, pipeline->type};
}

static coll_block_t in_output(const coll_pipeline_t *pipeline, coll_range_t range)
{
    return block_in(pipeline, pipeline->data.output.buffer, coll_plan_output_start(&pipeline->plan),
                    range);
}

static char *slot(const coll_pipeline_t *pipeline, const coll_chunk_t *chunk, int level, int member)
{
    const coll_slots_t *slots = &pipeline->slots[level];
    return coll_offset(chunk->workspace, slots->origin + (ptrdiff_t) (member * slots->stride));
}

static void send_if_any(coll_chunk_t *chunk, coll_block_t block, int rank)
{
    if (block.count > 0) {
        coll_batch_send(&chunk->batch, block, rank);
    }
}

static void receive_if_any(coll_chunk_t *chunk, coll_block_t block, int rank)
{
    if (block.count > 0) {
        coll_batch_receive(&chunk->batch, block, rank);
    }
}

/*
 * A fold on the host accumulates into the last member's data. Swapping the last two operands of a
 * commutative operation leaves the result as it is, and spares one of those two ranks a copy.
 */
static int choose_seed(const coll_pipeline_t *pipeline, const coll_level_t *level,
                       bool overwrites_own)
{
    const int last = level->members - 1;
    if (NULL != pipeline->gpu || 0 == last || level->own < last - 1 ||
        !ompi_op_is_commute(pipeline->op)) {
        return last;
    }
    const int other = level->own == last ? last - 1 : last;
    return overwrites_own ? level->own : other;
}

static void choose_result(const coll_pipeline_t *pipeline, coll_chunk_t *chunk, int number)
{
    const coll_plan_t *plan = &pipeline->plan;
    const coll_level_t *level = &plan->level[number];
    /* In place, the output of a reduce-scatter lies on input that others have yet to read. */
    bool direct = number == plan->levels - 1 && pipeline->output_in_reach &&
                  !coll_plan_scans(plan) && !(pipeline->data.in_place && NULL != plan->starts) &&
                  coll_plan_wanted(plan, plan->rank, chunk->part).count == chunk->part.count;
    const bool overwrites_own = direct && 0 == number && pipeline->data.in_place;
    chunk->seed = choose_seed(pipeline, level, overwrites_own);
    if (overwrites_own && chunk->seed != level->own) {
        direct = NULL != pipeline->gpu && level->members <= CUDA_REDUCE_MAX_INPUTS;
    }
    chunk->result_in_output = direct;
    chunk->result = direct ? in_output(pipeline, chunk->part).buffer
                           : slot(pipeline, chunk, number, chunk->seed);
}

/* Where the fold can read `member`'s data without a copy, if anywhere. */
static bool find_in_place(const coll_pipeline_t *pipeline, const coll_chunk_t *chunk, int number,
                          int member, void *own, void **operand)
{
    const coll_level_t *level = &pipeline->plan.level[number];
    if (member == level->own) {
        const bool written =
            NULL == pipeline->gpu && (coll_plan_scans(&pipeline->plan) || member == chunk->seed);
        *operand = own;
        return (number > 0 || pipeline->input_in_reach) && (!written || own == chunk->result);
    }
    const coll_neighbour_t *neighbour =
        coll_sharing_with(&pipeline->sharing, coll_level_rank(level, member));
    *operand = block_in(pipeline, neighbour->view.address, 0, chunk->part).buffer;
    return neighbour->mapped;
}

static void gather_operands(const coll_pipeline_t *pipeline, coll_chunk_t *chunk, int number,
                            coll_block_t own)
{
    const coll_level_t *level = &pipeline->plan.level[number];
    choose_result(pipeline, chunk, number);
    for (int member = 0; member < level->members; member++) {
        void **operand = &chunk->operands[member];
        if (find_in_place(pipeline, chunk, number, member, own.buffer, operand)) {
            continue;
        }
        const bool seeds =
            NULL == pipeline->gpu && member == chunk->seed && !coll_plan_scans(&pipeline->plan);
        *operand = seeds ? chunk->result : slot(pipeline, chunk, number, member);
        coll_batch_receive(&chunk->batch, (coll_block_t){*operand, own.count, own.type},
                           coll_level_rank(level, member));
        if (member == level->own) {
            coll_batch_send(&chunk->batch, own, pipeline->plan.rank);
        }
    }
}

/* The first level works on the input, the second on the result of the first. */
static void collect(const coll_pipeline_t *pipeline, coll_chunk_t *chunk, int number)
{
    const coll_plan_t *plan = &pipeline->plan;
    const coll_level_t *level = &plan->level[number];
    const void *source = 0 == number ? pipeline->data.input.buffer : chunk->result;
    const size_t first = 0 == number ? 0 : chunk->part.first;

    chunk->part = coll_plan_part(plan, chunk->index, number, level->own);
    if (chunk->part.count > 0) {
        gather_operands(pipeline, chunk, number, block_in(pipeline, source, first, chunk->part));
    }
    /* Starting after ourselves spreads the senders over the owners. */
    for (int i = 1; i < level->members; i++) {
        const int member = (level->own + i) % level->members, rank = coll_level_rank(level, member);
        if (!coll_sharing_with(&pipeline->sharing, rank)->borrower) {
            const coll_range_t part = coll_plan_part(plan, chunk->index, number, member);
            send_if_any(chunk, block_in(pipeline, source, first, part), rank);
        }
    }
}

/* A scan leaves each prefix in the slot of the member with which it ends. */
static void fold_on_host(const coll_pipeline_t *pipeline, const coll_chunk_t *chunk, int members)
{
    void *const *operands = chunk->operands;
    if (coll_plan_scans(&pipeline->plan)) {
        for (int i = 1; i < members; i++) {
            ompi_op_reduce(pipeline->op, operands[i - 1], operands[i], chunk->part.count,
                           pipeline->type);
        }
        return;
    }
    for (int i = members - 1; i >= 0; i--) {
        if (i != chunk->seed) {
            ompi_op_reduce(pipeline->op, operands[i], chunk->result, chunk->part.count,
                           pipeline->type);
        }
    }
}

static void fold_on_gpu(coll_pipeline_t *pipeline, coll_chunk_t *chunk, int members)
{
    cuda_job_t *job = &chunk->job;
    const size_t count = chunk->part.count;
    cuda->job_begin(job, pipeline->gpu, CUDA_STREAM_TRANSFER);
    if (coll_plan_scans(&pipeline->plan)) {
        coll_kernel_fold(job, pipeline->kernel, slot(pipeline, chunk, 0, 0), chunk->operands, 1,
                         count);
        for (int i = 1; i < members; i++) {
            void *const pair[] = {slot(pipeline, chunk, 0, i - 1), chunk->operands[i]};
            coll_kernel_fold(job, pipeline->kernel, slot(pipeline, chunk, 0, i), pair, 2, count);
        }
    } else {
        coll_kernel_fold(job, pipeline->kernel, chunk->result, chunk->operands, members, count);
    }
    const int rc = cuda->job_submit(job);
    chunk->job_running = OMPI_SUCCESS == rc;
    coll_keep_first_error(&pipeline->status, rc);
}

static void fold(coll_pipeline_t *pipeline, coll_chunk_t *chunk, int number)
{
    const int members = pipeline->plan.level[number].members;
    if (0 == chunk->part.count || OMPI_SUCCESS != pipeline->status) {
        return;
    }
    if (NULL != pipeline->gpu) {
        fold_on_gpu(pipeline, chunk, members);
    } else {
        fold_on_host(pipeline, chunk, members);
    }
}

static void exchange_results(const coll_pipeline_t *pipeline, coll_chunk_t *chunk, int rank)
{
    const coll_plan_t *plan = &pipeline->plan;
    const coll_range_t theirs = coll_plan_result(plan, chunk->index, rank);
    receive_if_any(chunk, in_output(pipeline, coll_plan_wanted(plan, plan->rank, theirs)), rank);

    const coll_range_t wanted = coll_plan_wanted(plan, rank, chunk->part);
    if (wanted.count > 0) {
        const int prefix = COLL_EXSCAN == plan->kind ? rank - 1 : rank;
        const char *result =
            coll_plan_scans(plan) ? slot(pipeline, chunk, 0, prefix) : chunk->result;
        coll_batch_send(&chunk->batch, block_in(pipeline, result, chunk->part.first, wanted), rank);
    }
}

/* An allreduce retraces its levels, so that each result crosses the network once for each node. */
static bool delivers_by_node(const coll_plan_t *plan)
{
    return COLL_ALLREDUCE == plan->kind && 2 == plan->levels;
}

static void deliver(const coll_pipeline_t *pipeline, coll_chunk_t *chunk)
{
    const coll_plan_t *plan = &pipeline->plan;
    const coll_level_t everyone = {.members = plan->size, .own = plan->rank};
    const coll_level_t *group = delivers_by_node(plan) ? &plan->level[1] : &everyone;
    for (int i = chunk->result_in_output ? 1 : 0; i < group->members; i++) {
        exchange_results(pipeline, chunk,
                         coll_level_rank(group, (group->own + i) % group->members));
    }
}

static void deliver_in_node(const coll_pipeline_t *pipeline, coll_chunk_t *chunk)
{
    const coll_plan_t *plan = &pipeline->plan;
    const coll_level_t *node = &plan->level[0];
    const coll_block_t own = in_output(pipeline, coll_plan_part(plan, chunk->index, 0, node->own));
    for (int i = 1; i < node->members; i++) {
        const int member = (node->own + i) % node->members, rank = coll_level_rank(node, member);
        receive_if_any(chunk, in_output(pipeline, coll_plan_part(plan, chunk->index, 0, member)),
                       rank);
        send_if_any(chunk, own, rank);
    }
}

void coll_stage_begin(coll_pipeline_t *pipeline, coll_chunk_t *chunk)
{
    const coll_plan_t *plan = &pipeline->plan;
    const bool in_lane = plan->level[1].members > 0;
    if (COLL_COLLECT == chunk->stage) {
        collect(pipeline, chunk, 0);
    } else if (COLL_FOLD == chunk->stage) {
        fold(pipeline, chunk, 0);
    } else if (COLL_ACKNOWLEDGE == chunk->stage) {
        coll_sharing_acknowledge(&pipeline->sharing, &chunk->batch,
                                 chunk->index + 1 == plan->chunks);
    } else if (COLL_COLLECT_LANE == chunk->stage && in_lane) {
        collect(pipeline, chunk, 1);
    } else if (COLL_FOLD_LANE == chunk->stage && in_lane) {
        fold(pipeline, chunk, 1);
    } else if (COLL_DELIVER == chunk->stage) {
        deliver(pipeline, chunk);
    } else if (COLL_DELIVER_IN_NODE == chunk->stage && delivers_by_node(plan)) {
        deliver_in_node(pipeline, chunk);
    }
}

bool coll_stage_done(coll_pipeline_t *pipeline, coll_chunk_t *chunk)
{
    if (chunk->job_running) {
        const int rc = cuda->job_test(&chunk->job);
        if (OPAL_ERR_RESOURCE_BUSY == rc) {
            return false;
        }
        chunk->job_running = false;
        coll_keep_first_error(&pipeline->status, rc);
    }
    return coll_batch_done(&chunk->batch);
}
