/* Chooses the path of a reduction. Whatever all ranks must share follows from what all ranks know.
 */
#include "ompi/coll/reduce/reduction.h"

#include "ompi/coll/choice.h"
#include "ompi/coll/lower.h"
#include "ompi/coll/mirrored.h"
#include "ompi/coll/parameters.h"
#include "ompi/coll/prelude.h"
#include "ompi/coll/reduce/kernel.h"
#include "ompi/coll/reduce/pipeline.h"
#include "ompi/coll/reduce/steps.h"

typedef struct {
    coll_operands_t operands;
    size_t bytes;
    coll_path_t path;
} plan_t;

/* Elements in one rank's input. */
static size_t input_count(const coll_call_t *call)
{
    const int size = ompi_comm_size(call->comm);
    if (COLL_REDUCE_SCATTER != call->kind) {
        return (size_t) call->receive.count * (COLL_REDUCE_SCATTER_BLOCK == call->kind ? size : 1);
    }
    size_t count = 0;
    for (int rank = 0; rank < size; rank++) {
        count += COLL_COUNT_AT(call->receive.counts, rank);
    }
    return count;
}

static size_t output_count(const coll_call_t *call)
{
    const int rank = ompi_comm_rank(call->comm);
    switch (call->kind) {
    case COLL_REDUCE:
        return call->root == (OMPI_COMM_IS_INTER(call->comm) ? MPI_ROOT : rank)
                   ? call->receive.count
                   : 0;
    case COLL_REDUCE_SCATTER:
        return COLL_COUNT_AT(call->receive.counts, rank);
    case COLL_EXSCAN:
        return 0 == rank ? 0 : call->receive.count;
    default:
        return call->receive.count;
    }
}

static void locate_operands(const coll_call_t *call, size_t count, coll_operands_t *operands)
{
    ompi_datatype_t *type = call->receive.type;
    const bool in_root_group = MPI_ROOT == call->root || MPI_PROC_NULL == call->root;
    operands->in_place = MPI_IN_PLACE == call->send.buffer;
    void *input = operands->in_place ? call->receive.buffer : call->send.buffer;
    operands->input = coll_locate((coll_block_t){input, in_root_group ? 0 : count, type});
    if (operands->in_place) {
        operands->output = gpu_data_slice(&operands->input, 0, output_count(call));
    } else {
        operands->output =
            coll_locate((coll_block_t){call->receive.buffer, output_count(call), type});
    }
}

/* The pipeline cuts between elements, so a chunk must have room for one from each rank of a node.
 */
static bool suits_pipeline(const coll_call_t *call, size_t bytes, coll_path_t path)
{
    return (bytes >= coll_parameters.direct_reduce_min || COLL_PATH_DIRECT == path) && bytes > 0 &&
           !coll_may_be_of_idup(call, bytes) && !OMPI_COMM_IS_INTER(call->comm) &&
           call->receive.type->super.size <= coll_chunk_bytes() / coll_seating(call)->most;
}

/* The size comes late: a lower threshold is no cure while one of the others holds. */
static cuda_reason_t why_mirrored(const coll_call_t *call, size_t bytes, coll_path_t path)
{
    cuda_reduce_t kernel;
    if (OMPI_COMM_IS_INTER(call->comm)) {
        return cuda_because_intercommunicator;
    }
    if (!gpu_operation_kernel(call->op, call->receive.type, &kernel)) {
        return cuda_because_no_kernel_for_op;
    }
    if (!coll_parameters.direct_reduce || !cuda->settings->kernels) {
        return coll_kernel_refusal();
    }
    if (COLL_PATH_STAGED == path) {
        return cuda_because_rule;
    }
    if (suits_pipeline(call, bytes, path)) {
        return call->module->votes_are_over ? cuda_because_ranks_differ
                                            : cuda_because_other_component;
    }
    return bytes < coll_parameters.direct_reduce_min || coll_may_be_of_idup(call, bytes)
               ? cuda_because_reduction
               : cuda_because_no_memory;
}

static bool is_on_device(const coll_operands_t *operands)
{
    return NULL != operands->input.context || NULL != operands->output.context;
}

size_t coll_reduce_device_bytes(const coll_call_t *call)
{
    const size_t count = input_count(call);
    coll_operands_t operands;
    locate_operands(call, count, &operands);
    return is_on_device(&operands) ? count * call->receive.type->super.size : 0;
}

/* False, with the buffers untouched, unless all ranks want the same steps. */
static bool try_meeting(const coll_call_t *call, const coll_operands_t *operands, bool large,
                        coll_path_t path, int *rc)
{
    cuda_reduce_t kernel;
    const coll_steps_t steps = COLL_PATH_STAGED == path
                                   ? COLL_NO_MEETING
                                   : coll_steps_choose(call, operands, large, &kernel);
    if (COLL_NO_MEETING == steps) {
        coll_board_pass(&call->module->board);
        return false;
    }
    gpu_trace_wait(call->traced.now, "the other ranks' arrival");
    if (!coll_board_roll_call(&call->module->board, steps)) {
        return false;
    }
    const coll_meeting_end_t end =
        coll_reduce_at_meeting(call, operands, &kernel, steps, large, rc);
    if (COLL_MET_REFUSAL == end) {
        coll_steps_note_refusal(call->module);
    }
    if (COLL_MET != end) {
        *rc = coll_reduce_pipelined(call, operands, COLL_TOGETHER, false);
    }
    return true;
}

static int serve(const coll_call_t *call, const void *state, coll_accord_t accord)
{
    const plan_t *plan = state;
    const coll_operands_t *operands = &plan->operands;
    if (COLL_ALONE != accord) {
        return coll_reduce_pipelined(call, operands, accord, COLL_PATH_STAGED == plan->path);
    }
    /* An idle rank of the root's group has no data, but libnbc may still trip over its type. */
    if (!is_on_device(operands) && MPI_PROC_NULL != call->root) {
        const gpu_data_t *output = operands->in_place ? &operands->input : &operands->output;
        return coll_call_lower_on_host(call, gpu_data_host_range(&operands->input),
                                       gpu_data_host_range(output));
    }
    return coll_reduce_mirrored(call, operands, why_mirrored(call, plan->bytes, plan->path));
}

int coll_reduce(const coll_call_t *call)
{
    const size_t count = input_count(call);
    plan_t plan;
    plan.bytes = count * call->receive.type->super.size;
    plan.path = coll_ruled_path(call, plan.bytes);
    locate_operands(call, count, &plan.operands);
    int rc;
    if (coll_offer_to_nccl(call, is_on_device(&plan.operands), &rc)) {
        return rc;
    }

    const bool large = suits_pipeline(call, plan.bytes, plan.path) && coll_may_vote(call);
    /* A large one starts with a vote, which no rank finishes before all have begun. */
    if ((coll_always_has_roll_call(call) || (large && COLL_BLOCKING == call->form)) &&
        try_meeting(call, &plan.operands, large, plan.path, &rc)) {
        return rc;
    }
    const coll_prelude_t prelude = {
        .serve = serve,
        .contexts = {plan.operands.input.context, plan.operands.output.context},
        .receive_blocks = ompi_comm_size(call->comm),
        .votes = large,
        .copies = true};
    return coll_after_prelude(call, &prelude, &plan, sizeof(plan));
}
