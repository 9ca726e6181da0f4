/*
 * Chooses a collective's back end by the rules.
 *
 * Ranks need no messages to choose alike. One whose rules match first looks up the hash that each
 * of the others published: if all are equal, their rules match too; if not, it ignores its rules,
 * like every other rank that has a match.
 */
#include "ompi_cuda_config.h"

#include "ompi/mca/coll/gpu/nccl/backend.h"

#include "ompi/mca/coll/gpu/nccl/parameters.h"
#include "ompi/mca/coll/gpu/nccl/shape.h"
#include "ompi/mca/coll/gpu/nccl/team.h"

#include <stdlib.h>

struct coll_gpu_backend {
    rules_table_t *table; /* NULL if the ranks' rules differ */
    bool agreeing;        /* the blocking collectives that arrive now are a team's own */
    nccl_team_t plain;
    nccl_team_t sharp;
};

static rules_set_t *rules;
static uint64_t smallest_size[RULES_COLLECTIVES];

void coll_gpu_backend_open(void)
{
    rules_error_t error;
    rules = rules_load(nccl_rules_are_given() ? nccl_parameters.rules : "default", &error);
    if (NULL == rules) {
        cuda->fatal("%s. Correct the rules, or unset coll_gpu_rules.", error.message);
    }
    for (rules_collective_t collective = 0; collective < RULES_COLLECTIVES; collective++) {
        smallest_size[collective] = rules_smallest_size(rules, RULES_FOR_MPI, collective);
    }
}

uint64_t coll_gpu_backend_settings(void)
{
    /* A build without NCCL takes part in no agreement. */
    return rules_hash(rules, RULES_FOR_MPI) + OMPI_CUDA_HAVE_NCCL;
}

uint64_t coll_gpu_backend_smallest(rules_collective_t collective)
{
    return smallest_size[collective];
}

void coll_gpu_backend_close(void)
{
    rules_free(rules);
    rules = NULL;
}

static coll_gpu_backend_t *create(ompi_communicator_t *comm)
{
    coll_gpu_backend_t *backend = nccl_must_have(calloc(1, sizeof *backend));
    rules_shape_t shape;
    if (nccl_shape_of(comm, &shape)) {
        backend->table = nccl_must_have(rules_reduce(rules, RULES_FOR_MPI, shape));
        backend->plain = (nccl_team_t){.shape = shape};
        backend->sharp = (nccl_team_t){.shape = shape, .sharp = true};
    }
    return backend;
}

void coll_gpu_backend_free(coll_gpu_backend_t *backend)
{
    if (NULL != backend) {
        nccl_team_retire(&backend->plain);
        nccl_team_retire(&backend->sharp);
        rules_table_free(backend->table);
        free(backend);
    }
}

static const rules_choice_t *const *matches(coll_gpu_backend_t **backend, ompi_communicator_t *comm,
                                            rules_collective_t collective, size_t bytes)
{
    static const rules_choice_t *const none[] = {NULL};
    if (bytes < smallest_size[collective] || 0 == bytes || OMPI_COMM_IS_INTER(comm) ||
        1 == ompi_comm_size(comm)) {
        return none;
    }
    if (NULL == *backend) {
        *backend = create(comm);
    }
    return NULL == (*backend)->table ? none : rules_decide((*backend)->table, collective, bytes);
}

static bool needs_nccl(const rules_choice_t *choice)
{
    return RULES_NCCL == choice->backend || RULES_SHARP == choice->backend;
}

static size_t bytes_of(const coll_gpu_backend_call_t *call, ompi_communicator_t *comm)
{
    const bool has_blocks =
        RULES_ALLGATHER == call->collective || RULES_REDUCE_SCATTER == call->collective;
    return call->count * call->type->super.size * (has_blocks ? (size_t) ompi_comm_size(comm) : 1);
}

bool coll_gpu_backend_run(coll_gpu_backend_t **backend, ompi_communicator_t *comm,
                          const coll_gpu_backend_call_t *call, int *rc)
{
    /* On an inter-communicator, some ranks' counts and types mean nothing. */
    if (OMPI_COMM_IS_INTER(comm) || (NULL != *backend && (*backend)->agreeing)) {
        return false;
    }
    const size_t bytes = bytes_of(call, comm);
    bool served = false;
    for (const rules_choice_t *const *match = matches(backend, comm, call->collective, bytes);
         !served && NULL != *match && needs_nccl(*match); match++) {
        coll_gpu_backend_t *state = *backend;
        nccl_team_t *team = RULES_SHARP == (*match)->backend ? &state->sharp : &state->plain;
        state->agreeing = true;
        served = !team->retired && nccl_team_run(team, comm, call, bytes, rc);
        state->agreeing = false;
    }
    return served;
}

coll_gpu_path_t coll_gpu_backend_path(coll_gpu_backend_t **backend, ompi_communicator_t *comm,
                                      rules_collective_t collective, size_t bytes)
{
    const rules_choice_t *const *match = matches(backend, comm, collective, bytes);
    while (NULL != *match && needs_nccl(*match)) {
        match++;
    }
    if (NULL == *match) {
        return COLL_GPU_PATH_ANY;
    }
    return RULES_DIRECT == (*match)->backend ? COLL_GPU_PATH_DIRECT : COLL_GPU_PATH_STAGED;
}
