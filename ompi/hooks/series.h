/* Where the coll frameworks of Open MPI 5.0 and 6.0 differ. */
#ifndef OMPI_CUDA_HOOKS_SERIES_H
#define OMPI_CUDA_HOOKS_SERIES_H

#include "ompi/core/gpu.h"

#include <limits.h>

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/coll.h"

/*
 * coll_count_t and coll_displacement_t are the elements of the arrays that we make ourselves.
 * COLL_COUNTS and COLL_DISPLACEMENTS turn such an array into an argument.
 */
#if OMPI_MAJOR_VERSION >= 6

typedef size_t coll_count_t;
typedef ptrdiff_t coll_displacement_t;
typedef ompi_count_array_t coll_counts_t;
typedef ompi_disp_array_t coll_displacements_t;
typedef ompi_disp_array_t coll_addresses_t;

#define COLL_KNOWS_MEMORY_KINDS true
#define COLL_STOCK_SERVES_WITHOUT_GPU false
#define COLL_COUNT_MAX PTRDIFF_MAX
#define COLL_COUNTS(array) ompi_count_array_create_c(array)
#define COLL_DISPLACEMENTS(array) ompi_disp_array_create_c(array)
#define COLL_COUNT_AT(counts, i) ompi_count_array_get(counts, i)
#define COLL_DISPLACEMENT_AT(displacements, i) ompi_disp_array_get(displacements, i)

#define COLL_INSTALL(comm, module, name, function)                                                 \
    MCA_COLL_INSTALL_API(comm, name, function, module, "gpu")
#define COLL_RESTORE(comm, module, name, lower)                                                    \
    do {                                                                                           \
        if ((module) == (comm)->c_coll->coll_##name##_module) {                                    \
            COLL_INSTALL(comm, (lower)->coll_##name##_module, name, (lower)->coll_##name);         \
        }                                                                                          \
    } while (0)
#define COLL_HOLD_IN_TABLE(module) ((void) (module))
#define COLL_DROP_FROM_TABLE(module) ((void) (module))

#else

typedef int coll_count_t;
typedef int coll_displacement_t;
typedef const int *coll_counts_t;
typedef const int *coll_displacements_t;
typedef const MPI_Aint *coll_addresses_t;

#define COLL_KNOWS_MEMORY_KINDS false
#define COLL_STOCK_SERVES_WITHOUT_GPU true
#define COLL_COUNT_MAX INT_MAX
#define COLL_COUNTS(array) (array)
#define COLL_DISPLACEMENTS(array) (array)
#define COLL_COUNT_AT(counts, i) ((size_t) (counts)[i])
#define COLL_DISPLACEMENT_AT(displacements, i) ((ptrdiff_t) (displacements)[i])

/* The framework copies the module's table to the communicator, and clears it there. */
#define COLL_INSTALL(comm, module, name, function)                                                 \
    ((void) (comm), (module)->coll_##name = (function))
#define COLL_RESTORE(comm, module, name, lower) ((void) (comm), (void) (module))
/* Each entry of a communicator's table holds a reference. */
#define COLL_HOLD_IN_TABLE(module) OBJ_RETAIN(module)
#define COLL_DROP_FROM_TABLE(module) OBJ_RELEASE(module)

#endif

#endif
