#include "ompi/coll/han.h"

#include "ompi/coll/table.h"
#include "opal/mca/base/mca_base_var.h"

typedef mca_coll_base_comm_coll_t table_t;

typedef struct coll_han {
    table_t entries;   /**< the module's `lower`, as it was */
    bool keeps_reduce; /**< because ranks without our plug-ins do */
} han_t;

/* A table is made of these. */
typedef struct __attribute__((may_alias)) {
    void (*function)(void);
    mca_coll_base_module_t *module;
} entry_t;

#define PLACE(name) offsetof(table_t, coll_##name)
_Static_assert(PLACE(bcast_module) - PLACE(bcast) == offsetof(entry_t, module), "the same layout");

static entry_t *entry_at(table_t *table, size_t place)
{
    return (entry_t *) ((char *) table + place);
}

/* Returns what was there, or nothing if it is not lent. */
static entry_t lend(coll_module_t *module, table_t *table, size_t place)
{
    if (&module->super != entry_at(&module->lower, place)->module ||
        (PLACE(reduce) == place && module->han->keeps_reduce)) {
        return (entry_t){0};
    }
    entry_t *entry = entry_at(table, place);
    const entry_t before = *entry;
    *entry = *entry_at(&module->han->entries, place);
    COLL_HOLD_IN_TABLE(entry->module);
    return before;
}

static void take_back(coll_module_t *module, table_t *table, size_t place, entry_t before)
{
    entry_t *entry = entry_at(table, place);
    if (NULL == before.module) {
        return;
    }
    if (entry_at(&module->han->entries, place)->module != entry->module) {
        *entry_at(&module->lower, place) = *entry;
    }
    COLL_DROP_FROM_TABLE(entry->module);
    *entry = before;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.

/* han has only blocking collectives, of which a communicator runs one at a time. When it gives up
 * on all at once, it later remembers that in each but the allgathers. */
#define DEFINE(name, KIND, ARGUMENTS, serve) \
    static int through_han_##name(ARGUMENTS(AS_PARAMETER) ompi_communicator_t *comm, \
                                  mca_coll_base_module_t *base) \
    { \
        coll_module_t *module = (coll_module_t *) base; \
        const table_t *han = &module->han->entries; \
        const entry_t own = lend(module, comm->c_coll, PLACE(name)); \
        const entry_t equal = lend(module, comm->c_coll, PLACE(allgather)); \
        const entry_t varying = lend(module, comm->c_coll, PLACE(allgatherv)); \
        const int rc = han->coll_##name(ARGUMENTS(AS_NAME) comm, han->coll_##name##_module); \
        take_back(module, comm->c_coll, PLACE(allgatherv), varying); \
        take_back(module, comm->c_coll, PLACE(allgather), equal); \
        take_back(module, comm->c_coll, PLACE(name), own); \
        return rc; \
    }
#define WRAP(name, ...) \
    if (han->ac_module == module->lower.coll_##name##_module) { \
        module->lower.coll_##name = through_han_##name; \
        module->lower.coll_##name##_module = &module->super; \
    }
#define UNWRAP(name, ...) \
    if (through_han_##name == module->lower.coll_##name) { \
        module->lower.coll_##name = module->han->entries.coll_##name; \
        module->lower.coll_##name##_module = module->han->entries.coll_##name##_module; \
    }
#define WITH_BARRIER(X) COLLECTIVES(X) X(barrier, , NOTHING, )
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

WITH_BARRIER(DEFINE)

static int enter_barrier(ompi_communicator_t *comm, mca_coll_base_module_t *base)
{
    const table_t *lower = &((coll_module_t *) base)->lower;
    return lower->coll_barrier(comm, lower->coll_barrier_module);
}

static const mca_coll_base_avail_coll_t *find_han(const ompi_communicator_t *comm)
{
    const mca_coll_base_avail_coll_t *enabled;
    OPAL_LIST_FOREACH (enabled, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (0 == strcmp(enabled->ac_component_name, "han")) {
            return enabled;
        }
    }
    return NULL;
}

/* In a rank without our plug-ins, coll/cuda then hides han's reduce, as we would. */
static bool is_below_coll_cuda(const mca_coll_base_avail_coll_t *han)
{
    const int none = -1, *priority = &none;
    const int index = mca_base_var_find("ompi", "coll", "cuda", "priority");
    return COLL_STOCK_SERVES_WITHOUT_GPU && index >= 0 &&
           OPAL_SUCCESS == mca_base_var_get_value(index, (void *) &priority, NULL, NULL) &&
           *priority > han->ac_priority;
}

void coll_han_wrap(coll_module_t *module, ompi_communicator_t *comm)
{
    const mca_coll_base_avail_coll_t *han = find_han(comm);
    if (NULL == han) {
        return;
    }
    module->han = gpu_allocate(sizeof(*module->han));
    *module->han = (han_t){module->lower, is_below_coll_cuda(han)};
    WITH_BARRIER(WRAP)
    if (through_han_barrier == module->lower.coll_barrier) {
        COLL_INSTALL(comm, &module->super, barrier, enter_barrier);
    }
}

void coll_han_unwrap(coll_module_t *module, ompi_communicator_t *comm)
{
    WITH_BARRIER(UNWRAP)
    COLL_RESTORE(comm, &module->super, barrier, &module->lower);
}
