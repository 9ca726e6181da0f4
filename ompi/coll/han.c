#include "ompi/coll/han.h"

#include "ompi/coll/table.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define COPY_ENTRY(to, from, name) \
    (to)->coll_##name = (from)->coll_##name; \
    (to)->coll_##name##_module = (from)->coll_##name##_module;

/* han has only blocking collectives, of which a communicator runs one at a time. */
#define DEFINE(name, KIND, ARGUMENTS, serve) \
    static int through_han_##name(ARGUMENTS(AS_PARAMETER) ompi_communicator_t *comm, \
                                  mca_coll_base_module_t *base) \
    { \
        coll_module_t *module = (coll_module_t *) base; \
        mca_coll_base_comm_coll_t *table = comm->c_coll; \
        mca_coll_base_module_t *han = module->han->coll_##name##_module; \
        mca_coll_base_module_t *top = table->coll_##name##_module; \
        const __typeof__(table->coll_##name) entry = table->coll_##name; \
        COPY_ENTRY(table, module->han, name) \
        COLL_HOLD_IN_TABLE(han); \
        const int rc = table->coll_##name(ARGUMENTS(AS_NAME) comm, han); \
        if (han != table->coll_##name##_module) { \
            COPY_ENTRY(&module->lower, table, name) \
        } \
        COLL_DROP_FROM_TABLE(table->coll_##name##_module); \
        table->coll_##name = entry; \
        table->coll_##name##_module = top; \
        return rc; \
    }
#define WRAP(name, ...) \
    if (han == module->lower.coll_##name##_module) { \
        module->lower.coll_##name = through_han_##name; \
        module->lower.coll_##name##_module = &module->super; \
    }
#define UNWRAP(name, ...) \
    if (through_han_##name == module->lower.coll_##name) { \
        COPY_ENTRY(&module->lower, module->han, name) \
    }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

COLLECTIVES(DEFINE)

static const mca_coll_base_module_t *find_han(const ompi_communicator_t *comm)
{
    const mca_coll_base_avail_coll_t *enabled;
    OPAL_LIST_FOREACH (enabled, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (0 == strcmp(enabled->ac_component_name, "han")) {
            return enabled->ac_module;
        }
    }
    return NULL;
}

void coll_han_wrap(coll_module_t *module, const ompi_communicator_t *comm)
{
    const mca_coll_base_module_t *han = find_han(comm);
    if (NULL != han) {
        module->han = gpu_allocate(sizeof(*module->han));
        *module->han = module->lower;
        COLLECTIVES(WRAP)
    }
}

void coll_han_unwrap(coll_module_t *module)
{
    if (NULL != module->han) {
        COLLECTIVES(UNWRAP)
        free(module->han);
        module->han = NULL;
    }
}
