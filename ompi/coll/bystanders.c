#include "ompi/coll/bystanders.h"

#include "ompi/coll/table.h"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define ADDRESSED(X, side) COUNTS(X, side) X(coll_addresses_t, side##_addresses, ) TYPES(X, side)
#define NEIGHBOR_ALLTOALLW(X) FROM(X) ADDRESSED(X, send) TO(X) ADDRESSED(X, receive)

#define IN_BOTH_FORMS(X, name, ARGUMENTS) \
    X(i##name, COLL_NONBLOCKING, ARGUMENTS) \
    X(name##_init, COLL_PERSISTENT, ARGUMENTS)
#define BYSTANDERS(X) \
    IN_BOTH_FORMS(X, barrier,             NOTHING) \
    IN_BOTH_FORMS(X, neighbor_allgather,  MOVE) \
    IN_BOTH_FORMS(X, neighbor_allgatherv, ALLGATHERV) \
    IN_BOTH_FORMS(X, neighbor_alltoall,   MOVE) \
    IN_BOTH_FORMS(X, neighbor_alltoallv,  ALLTOALLV) \
    IN_BOTH_FORMS(X, neighbor_alltoallw,  NEIGHBOR_ALLTOALLW)

#define DEFINE(name, FORM, ARGUMENTS) \
    static int guard_##name(ARGUMENTS(AS_PARAMETER) ompi_communicator_t *comm, \
                            FORM##_TAIL(AS_PARAMETER) mca_coll_base_module_t *base) \
    { \
        const coll_module_t *module = (coll_module_t *) base; \
        const bool guarded = coll_tags_guard(module); \
        const int rc = module->lower.coll_##name(ARGUMENTS(AS_NAME) comm, FORM##_TAIL(AS_NAME) \
                                                 module->lower.coll_##name##_module); \
        coll_tags_unguard(guarded); \
        return rc; \
    }
#define INSTALL(name, ...) \
    if (NULL != module->lower.coll_##name && \
        coll_tags_allow_delay(module, module->lower.coll_##name##_module)) { \
        COLL_INSTALL(comm, base, name, guard_##name); \
    }
#define RESTORE(name, ...) COLL_RESTORE(comm, base, name, &((coll_module_t *) base)->lower);
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

BYSTANDERS(DEFINE)

void coll_bystanders_install(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    const coll_module_t *module = (coll_module_t *) base;
    if (opal_using_threads()) {
        BYSTANDERS(INSTALL)
    }
}

void coll_bystanders_restore(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    BYSTANDERS(RESTORE)
}
