/* Makes a team's NCCL communicator, in steps that all ranks agree on. */
#include "ompi/mca/coll/gpu/nccl/setup.h"

#include "ompi/gpu/peer.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/gpu/nccl/agree.h"
#include "ompi/mca/coll/gpu/nccl/library.h"
#include "ompi/mca/coll/gpu/nccl/parameters.h"
#include "ompi/mca/coll/gpu/nccl/shape.h"
#include "opal/util/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first in which one communicator can ask for CollNet. */
#define COLLNET_VERSION NCCL_VERSION(2, 27, 0)
#define VERBOSITY 10

/* The two ways to fail. Only the second is reported under the built-in rules. */
enum {
    UNSUITABLE = STEP_FAILED,
    BROKEN
};

typedef struct {
    nccl_team_t *team;
    ompi_communicator_t *comm;
    ncclUniqueId id;
    ncclResult_t result; /* of creating the communicator, so far */
    double deadline;
    char topic[64]; /* with `cause`, why this rank failed */
    nccl_message_t cause;
} setup_t;

__attribute__((format(printf, 4, 5))) static int fail(setup_t *setup, int state, const char *topic,
                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(setup->cause.text, sizeof setup->cause.text, format, arguments);
    va_end(arguments);
    snprintf(setup->topic, sizeof setup->topic, "nccl_%s", topic);
    return state;
}

static int fail_in(setup_t *setup, const char *call, ncclResult_t result)
{
    return fail(setup, BROKEN, call, "%s", nccl_describe(call, result, setup->team->nccl).text);
}

static int pass_sharp_gate(setup_t *setup)
{
    const int ranks = (int) setup->team->shape.ranks;
    const int fullest = (int) setup->team->shape.ranks_per_node;
    if (!setup->team->sharp || fullest <= nccl_parameters.sharp_max_ppn) {
        return STEP_DONE;
    }
    char topic[40];
    snprintf(topic, sizeof topic, "gate_%d_%d", ranks, fullest);
    return fail(setup, UNSUITABLE, topic,
                "team size %d has up to %d ranks per node, above the limit of %d "
                "(coll_gpu_sharp_max_ppn)",
                ranks, fullest, nccl_parameters.sharp_max_ppn);
}

static int open_library(setup_t *setup)
{
    const char *failure = nccl_library_open();
    if (NULL != failure) {
        return fail(setup, UNSUITABLE, "library", "%s", failure);
    }
    if (setup->team->sharp &&
        (libnccl.version < COLLNET_VERSION || NCCL_VERSION_CODE < COLLNET_VERSION)) {
        return fail(setup, UNSUITABLE, "collnet",
                    "it needs NCCL 2.27 or later, both to build and to run");
    }
    return STEP_DONE;
}

typedef struct {
    struct {
        uint64_t node;
        uint8_t uuid[16];
    } gpu;
    int64_t version;
} member_t;

static int compare_members(setup_t *setup)
{
    ompi_communicator_t *comm = setup->comm;
    member_t own = {.gpu.node = gpu_peer(ompi_proc_local()).node, .version = libnccl.version};
    cuda->context_gpu(setup->team->context, own.gpu.uuid);
    member_t *members = nccl_must_have(calloc((size_t) ompi_comm_size(comm), sizeof own));
    nccl_check_exchange(comm->c_coll->coll_allgather(&own, sizeof own, MPI_BYTE, members,
                                                     sizeof own, MPI_BYTE, comm,
                                                     comm->c_coll->coll_allgather_module));
    int state = STEP_DONE;
    for (int rank = 0; STEP_DONE == state && rank < ompi_comm_size(comm); rank++) {
        if (members[rank].version != own.version) {
            state = fail(setup, BROKEN, "versions", "its NCCL is version %d, but rank %d's is %d",
                         libnccl.version, rank, (int) members[rank].version);
        } else if (rank != ompi_comm_rank(comm) && !nccl_parameters.shared_gpu &&
                   0 == memcmp(&members[rank].gpu, &own.gpu, sizeof own.gpu)) {
            state = fail(setup, UNSUITABLE, "shared_gpu", "it shares its GPU with rank %d", rank);
        }
    }
    free(members);
    return state;
}

/* As late as can be, because it starts a thread that only creating the communicator ends. */
static int make_id(setup_t *setup)
{
    const ncclResult_t result =
        0 == ompi_comm_rank(setup->comm) ? libnccl.GetUniqueId(&setup->id) : ncclSuccess;
    return ncclSuccess == result ? STEP_DONE : fail_in(setup, "ncclGetUniqueId", result);
}

static void start_creating(setup_t *setup)
{
    ompi_communicator_t *comm = setup->comm;
    nccl_check_exchange(comm->c_coll->coll_bcast(&setup->id, sizeof setup->id, MPI_BYTE, 0, comm,
                                                 comm->c_coll->coll_bcast_module));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
#if NCCL_VERSION_CODE >= COLLNET_VERSION
    if (setup->team->sharp) {
        config.collnetEnable = 1;
    }
#endif
    cuda_job_t job;
    cuda->job_begin(&job, setup->team->context, CUDA_STREAM_TRANSFER);
    if (OPAL_SUCCESS == job.status) {
        setup->result = libnccl.CommInitRankConfig(&setup->team->nccl, ompi_comm_size(comm),
                                                   setup->id, ompi_comm_rank(comm), &config);
    }
    if (OPAL_SUCCESS != cuda->job_detach(&job)) {
        setup->result = ncclUnhandledCudaError;
    }
    setup->deadline = nccl_seconds() + nccl_parameters.timeout;
}

static int poll_creating(void *subject)
{
    setup_t *setup = subject;
    if (ncclSuccess == setup->result || ncclInProgress == setup->result) {
        setup->result = nccl_progress(setup->team->nccl);
    }
    if (ncclSuccess == setup->result) {
        return STEP_DONE;
    }
    if (ncclInProgress != setup->result) {
        return fail_in(setup, "ncclCommInitRankConfig", setup->result);
    }
    return nccl_seconds() < setup->deadline
               ? STEP_PENDING
               : fail(setup, BROKEN, "timeout", "not set up after %d s (coll_gpu_nccl_timeout)",
                      nccl_parameters.timeout);
}

static nccl_verdict_t take_steps(setup_t *setup)
{
    static int (*const steps[])(setup_t *) = {pass_sharp_gate, open_library, compare_members,
                                              make_id};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        const nccl_verdict_t verdict = nccl_agree(setup->comm, steps[i](setup));
        if (STEP_DONE != verdict.state) {
            return verdict;
        }
    }
    start_creating(setup);
    return nccl_agree_when_settled(setup->comm, poll_creating, setup);
}

static void report(const setup_t *setup, nccl_verdict_t verdict)
{
    const char *name = setup->team->sharp ? "sharp" : "nccl";
    const int ranks = ompi_comm_size(setup->comm);
    opal_output_verbose(VERBOSITY, ompi_coll_base_framework.framework_output,
                        "ompi-cuda: back end %s, %d ranks: %s", name, ranks,
                        STEP_DONE == verdict.state ? "ready" : setup->cause.text);
    if (BROKEN == verdict.state || (UNSUITABLE == verdict.state && nccl_rules_are_given())) {
        cuda->notice(setup->topic,
                     "a communicator of %d ranks cannot use back end %s, so the next one serves. "
                     "Its rank %d: %s",
                     ranks, name, verdict.rank, setup->cause.text);
    }
}

bool nccl_team_set_up(nccl_team_t *team, ompi_communicator_t *comm, cuda_context_t *context)
{
    team->context = context;
    team->context_serial = cuda->context_serial(context);
    setup_t setup = {.team = team, .comm = comm};
    const nccl_verdict_t verdict = take_steps(&setup);
    if (verdict.rank == ompi_comm_rank(comm)) {
        report(&setup, verdict);
    }
    if (STEP_DONE != verdict.state) {
        nccl_team_retire(team);
    }
    return STEP_DONE == verdict.state;
}
