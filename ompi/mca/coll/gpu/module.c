/* The module's life cycle, the parameters, and the choices that follow from them. */
#include "ompi/mca/coll/gpu/module.h"

#include "opal/mca/base/mca_base_var.h"

/* Two chunks in flight then take under half of a pool. */
#define CHUNKS_PER_POOL 8
#define SMALLEST_CHUNK ((size_t) 4096)

coll_parameters_t coll_parameters;

int coll_gpu_register(const mca_base_component_t *component)
{
    static const struct {
        const char *name;
        mca_base_var_type_t type;
        void *storage;
        const char *help;
    } table[] = {
        {"priority", MCA_BASE_VAR_TYPE_INT, &coll_parameters.priority,
         "Must be above that of every coll component that cannot take device buffers"},
        {"direct_reduce", MCA_BASE_VAR_TYPE_BOOL, &coll_parameters.direct_reduce,
         "Reduce large device buffers on the GPU, instead of staging them through the host"},
        {"direct_reduce_min", MCA_BASE_VAR_TYPE_SIZE_T, &coll_parameters.direct_reduce_min,
         "The size in bytes from which a collective counts as large"},
    };
    coll_parameters =
        (coll_parameters_t){.priority = 95, .direct_reduce = true, .direct_reduce_min = 256 << 10};
    for (size_t i = 0; i < sizeof(table) / sizeof(table[0]); i++) {
        int index = mca_base_component_var_register(component, table[i].name, table[i].help,
                                                    table[i].type, NULL, 0, 0, OPAL_INFO_LVL_4,
                                                    MCA_BASE_VAR_SCOPE_READONLY, table[i].storage);
        if (index < 0) {
            return index;
        }
    }
    return OMPI_SUCCESS;
}

size_t coll_chunk_bytes(void)
{
    size_t pinned = cuda->settings->pinned_limit, scratch = cuda->settings->scratch_limit;
    size_t bytes = (pinned < scratch ? pinned : scratch) / CHUNKS_PER_POOL;
    return bytes < SMALLEST_CHUNK ? SMALLEST_CHUNK : bytes;
}

uint64_t coll_gpu_settings(void)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = coll_parameters.direct_reduce_min;
    hash = hash * golden_ratio + coll_chunk_bytes();
    return hash * golden_ratio + coll_gpu_backend_settings();
}

const coll_layout_t *coll_shared_layout(const coll_call_t *call)
{
    coll_module_t *module = call->module;
    if (OMPI_COMM_IS_INTER(call->comm)) {
        return NULL;
    }
    if (NULL == module->layout) {
        module->layout = coll_layout_create(call->comm);
    }
    return module->layout->uniform ? module->layout : NULL;
}

/* RULES_COLLECTIVES for those that the rules cannot name. */
static rules_collective_t ruled_as(coll_kind_t kind)
{
    switch (kind) {
    case COLL_BCAST:
        return RULES_BROADCAST;
    case COLL_REDUCE:
        return RULES_REDUCE;
    case COLL_ALLGATHER:
        return RULES_ALLGATHER;
    case COLL_REDUCE_SCATTER:
    case COLL_REDUCE_SCATTER_BLOCK:
        return RULES_REDUCE_SCATTER;
    case COLL_ALLREDUCE:
        return RULES_ALLREDUCE;
    default:
        return RULES_COLLECTIVES;
    }
}

bool coll_offer_to_nccl(const coll_call_t *call, int *rc)
{
    const rules_collective_t collective = ruled_as(call->kind);
    if (COLL_BLOCKING != call->form || RULES_COLLECTIVES == collective ||
        COLL_REDUCE_SCATTER == call->kind) {
        return false;
    }
    const coll_gpu_backend_call_t offer = {.collective = collective,
                                           .send = call->send.buffer,
                                           .receive = call->receive.buffer,
                                           .count = call->receive.count,
                                           .type = call->receive.type,
                                           .send_count = call->send.count,
                                           .send_type = call->send.type,
                                           .op = call->op,
                                           .root = call->root};
    return coll_gpu_backend_run(&call->module->backend, call->comm, &offer, rc);
}

coll_gpu_path_t coll_ruled_path(const coll_call_t *call, size_t bytes)
{
    const rules_collective_t collective = ruled_as(call->kind);
    if (RULES_COLLECTIVES == collective) {
        return COLL_GPU_PATH_ANY;
    }
    return coll_gpu_backend_path(&call->module->backend, call->comm, collective, bytes);
}

static size_t find_small_below(void)
{
    const uint64_t reduce = coll_gpu_backend_smallest(RULES_REDUCE);
    const uint64_t allreduce = coll_gpu_backend_smallest(RULES_ALLREDUCE);
    const uint64_t ruled = reduce < allreduce ? reduce : allreduce;
    return ruled < coll_parameters.direct_reduce_min ? ruled : coll_parameters.direct_reduce_min;
}

static void construct(coll_module_t *module)
{
    module->super.coll_module_enable = coll_module_enable;
    module->super.coll_module_disable = coll_module_disable;
    module->small_below = find_small_below();
    module->layout = NULL;
    module->backend = NULL;
}

static void destruct(coll_module_t *module)
{
    coll_layout_free(module->layout);
    coll_gpu_backend_free(module->backend);
}

static OBJ_CLASS_INSTANCE(coll_module_t, mca_coll_base_module_t, construct, destruct);

/* On communicators that it makes for its own use, coll/han puts itself or coll/adapt above us. We
 * are of no use there, and in Open MPI 5.0 those two would never release our module. */
static bool belongs_to_han(const ompi_communicator_t *comm)
{
    opal_cstring_t *preference;
    int found = 0;
    if (NULL != comm->super.s_info) {
        opal_info_get(comm->super.s_info, "ompi_comm_coll_preference", &preference, &found);
    }
    if (!found) {
        return false;
    }
    const bool han =
        0 == strcmp(preference->string, "han") || 0 == strcmp(preference->string, "adapt,^han");
    OBJ_RELEASE(preference);
    return han;
}

mca_coll_base_module_t *coll_gpu_comm_query(struct ompi_communicator_t *comm, int *priority)
{
    *priority = coll_parameters.priority;
    return belongs_to_han(comm) ? NULL : (mca_coll_base_module_t *) OBJ_NEW(coll_module_t);
}
