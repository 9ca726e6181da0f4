/* Runs a collective on NCCL, if every rank can, and ends it alike on all of them. */
#include "ompi/mca/coll/gpu/nccl/team.h"

#include "ompi/mca/coll/gpu/nccl/agree.h"
#include "ompi/mca/coll/gpu/nccl/operation.h"
#include "ompi/mca/coll/gpu/nccl/setup.h"

#include <pthread.h>
#include <sched.h>

/*
 * NCCL's kernels wait for their peers, so two collectives that ranks launch in different orders can
 * deadlock. A thread that finds this taken declines, since waiting for it could deadlock as well.
 */
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    const nccl_team_t *team;
    const nccl_operation_t *operation;
    enum {
        NOT_STARTED,
        ENQUEUEING, /* NCCL's own thread may still have to put the work on the stream */
        RUNNING,
        ENDED
    } phase;
    cuda_job_t job;
} run_t;

/* A failed rank's state carries the MPI error class. */
static int failed_with(int error_class)
{
    return STEP_FAILED + error_class;
}

static int failed_in_nccl(const run_t *run, ncclResult_t result)
{
    const char *collective = rules_collective_names[run->operation->collective];
    cuda->error("NCCL failed in %s. This collective fails on all ranks; later ones take the next "
                "back end.",
                nccl_describe(collective, result, run->team->nccl).text);
    return failed_with(nccl_error_class(result));
}

static int pending_unless_driver_failed(int rc)
{
    return OPAL_SUCCESS == rc ? STEP_PENDING : failed_with(MPI_ERR_OTHER);
}

static int enqueue(run_t *run)
{
    ncclResult_t result = ncclSuccess;
    cuda->job_begin(&run->job, run->team->context, CUDA_STREAM_TRANSFER);
    if (OPAL_SUCCESS == run->job.status) {
        result = nccl_operation_enqueue(run->operation, run->team->nccl, run->job.stream);
    }
    const int rc = cuda->job_detach(&run->job);
    run->phase = ENQUEUEING;
    return ncclSuccess == result || ncclInProgress == result ? pending_unless_driver_failed(rc)
                                                             : failed_in_nccl(run, result);
}

/* A second job on the same stream ends when NCCL's work has. */
static int follow(run_t *run)
{
    const nccl_operation_t *operation = run->operation;
    cuda->job_begin(&run->job, run->team->context, CUDA_STREAM_TRANSFER);
    if (NULL != operation->move_to) {
        cuda->job_copy(&run->job, operation->move_to, operation->receive, operation->move_bytes);
    }
    const int rc = cuda->job_submit(&run->job);
    run->phase = OPAL_SUCCESS == rc ? RUNNING : ENDED;
    return pending_unless_driver_failed(rc);
}

static int test_job(run_t *run)
{
    const int rc = cuda->job_test(&run->job);
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return STEP_PENDING;
    }
    run->phase = ENDED;
    return OPAL_SUCCESS == rc ? STEP_DONE : failed_with(MPI_ERR_OTHER);
}

static int poll_run(void *subject)
{
    run_t *run = subject;
    if (NOT_STARTED == run->phase) {
        return enqueue(run);
    }
    const int state = RUNNING == run->phase ? test_job(run) : STEP_PENDING;
    /* After the job, because a kernel that NCCL gave up on also ends it. */
    const ncclResult_t result = nccl_progress(run->team->nccl);
    if (ncclSuccess != result && ncclInProgress != result) {
        return failed_in_nccl(run, result);
    }
    return ENQUEUEING == run->phase && ncclSuccess == result ? follow(run) : state;
}

/* The program may free its buffers once we return, so nothing may be left on the stream. */
static void drain(run_t *run)
{
    while (RUNNING == run->phase && STEP_PENDING == test_job(run)) {
        sched_yield();
    }
    cuda->job_begin(&run->job, run->team->context, CUDA_STREAM_TRANSFER);
    (void) cuda->job_wait(&run->job);
}

static int execute(nccl_team_t *team, ompi_communicator_t *comm, const nccl_operation_t *operation)
{
    run_t run = {.team = team, .operation = operation};
    const nccl_verdict_t verdict = nccl_agree_when_settled(comm, poll_run, &run);
    if (STEP_DONE == verdict.state) {
        return MPI_SUCCESS;
    }
    nccl_team_retire(team);
    drain(&run);
    return verdict.state - STEP_FAILED;
}

static bool context_survives(const nccl_team_t *team)
{
    return cuda->context_serial(team->context) == team->context_serial;
}

/* NCCL uses the runtime API, which knows only primary contexts. */
static bool suits(const nccl_team_t *team, const cuda_context_t *context)
{
    return NULL == team->nccl ? cuda->context_is_primary(context)
                              : context == team->context && context_survives(team);
}

bool nccl_team_run(nccl_team_t *team, ompi_communicator_t *comm,
                   const coll_gpu_backend_call_t *call, size_t bytes, int *rc)
{
    nccl_operation_t operation;
    const bool able = nccl_operation_from(call, comm, &operation) &&
                      suits(team, operation.context) && 0 == pthread_mutex_trylock(&in_use);
    const bool served = STEP_DONE == nccl_agree(comm, able ? STEP_DONE : STEP_FAILED).state &&
                        able &&
                        (NULL != team->nccl || nccl_team_set_up(team, comm, operation.context));
    if (served) {
        *rc = execute(team, comm, &operation);
        cuda->count(cuda_bytes_nccl, MPI_SUCCESS == *rc ? bytes : 0);
    }
    if (able) {
        pthread_mutex_unlock(&in_use);
    }
    return served;
}

/*
 * Unlike ncclCommDestroy, aborting waits for no other rank. It cuts nothing short, because every
 * collective ends with an agreement. After a device reset NCCL's handles dangle, so they are left.
 */
void nccl_team_retire(nccl_team_t *team)
{
    if (NULL != team->nccl && context_survives(team)) {
        cuda_job_t job;
        cuda->job_begin(&job, team->context, CUDA_STREAM_TRANSFER);
        const ncclResult_t result = libnccl.CommAbort(team->nccl);
        (void) cuda->job_detach(&job);
        if (ncclSuccess != result && ncclInProgress != result) {
            cuda->error("%s. NCCL may keep some memory.",
                        nccl_describe("ncclCommAbort", result, NULL).text);
        }
    }
    team->nccl = NULL;
    team->retired = true;
}
