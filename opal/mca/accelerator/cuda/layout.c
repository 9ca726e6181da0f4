#include "ompi_config.h"

#include "opal/mca/accelerator/cuda/layout.h"

#include <stdio.h>
#include <string.h>

#include "config/layouts.h"
#include "ompi_cuda_config.h"

const char *cuda_layout_mismatch(void)
{
    static char reason[256];

    /* Structures change between patch releases, with no change of any interface's version. */
    char banner[MPI_MAX_LIBRARY_VERSION_STRING] = "", version[64] = "unknown";
    int length;
    PMPI_Get_library_version(banner, &length);
    if (1 != sscanf(banner, "Open MPI v%63[^, ]", version) ||
        0 != strcmp(version, OMPI_CUDA_OMPI_VERSION)) {
        snprintf(reason, sizeof(reason),
                 "built for Open MPI %s, but this is Open MPI %s, whose layout may differ",
                 OMPI_CUDA_OMPI_VERSION, version);
        return reason;
    }

    const struct {
        const char *name;
        const opal_class_t *class;
        size_t size;
    } classes[] = {
#define DESCRIBE(type) {#type, OBJ_CLASS(type), sizeof(type)},
        OMPI_CUDA_CHECKED_CLASSES(DESCRIBE)};
    for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
        if (classes[i].class->cls_sizeof != classes[i].size) {
            snprintf(reason, sizeof(reason),
                     "built for another build of Open MPI %s: the layout of %s has %zu bytes here, "
                     "not %zu",
                     version, classes[i].name, classes[i].class->cls_sizeof, classes[i].size);
            return reason;
        }
    }
    return NULL;
}
