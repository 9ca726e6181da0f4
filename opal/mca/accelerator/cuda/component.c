/* The accelerator's life cycle. Starting it touches neither the driver nor the GPU. */
#include "opal/mca/accelerator/cuda/module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/accelerator/cuda/counters.h"
#include "opal/mca/accelerator/cuda/host.h"
#include "opal/mca/accelerator/cuda/layout.h"
#include "opal/mca/accelerator/cuda/pool.h"
#include "opal/mca/accelerator/cuda/settings.h"
#include "opal/mca/accelerator/cuda/view.h"

__attribute__((
    visibility("default"))) extern opal_accelerator_base_component_t mca_accelerator_cuda_component;

static const char *mismatch;

static int component_register(void)
{
    const mca_base_component_t *component = &mca_accelerator_cuda_component.base_version;
    mismatch = cuda_layout_mismatch();
    cuda_settings_register(component, NULL == mismatch ? "ready" : mismatch);
    if (NULL == mismatch) {
        cuda_counters_register(component);
    }
    return OPAL_SUCCESS;
}

/* Then no other accelerator is loaded, and Open MPI ends the job if we decline. */
static bool is_only_choice(void)
{
    const char *selection = opal_accelerator_base_framework.framework_selection;
    return NULL != selection && 0 == strcmp(selection, "cuda");
}

static int everything_is_host(const void *address, int *device, uint64_t *flags)
{
    (void) address;
    *device = MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    return 0;
}

static int refuse(void)
{
    return OPAL_ERR_NOT_IMPLEMENTED;
}

/* A table that fits either series, since `check_addr` comes first in both. Under the name "null",
 * Open MPI asks nothing else of it and tells the program that it has no CUDA support. */
static opal_accelerator_base_module_t *inert_module(void)
{
    enum {
        MORE_THAN_ANY_TABLE = 128
    };
    static union {
        opal_accelerator_base_module_t module;
        int (*entries[MORE_THAN_ANY_TABLE])(void);
    } table;

    for (int i = 0; i < MORE_THAN_ANY_TABLE; i++) {
        table.entries[i] = refuse;
    }
    table.module.check_addr = everything_is_host;
    memcpy(mca_accelerator_cuda_component.base_version.mca_component_name, "null", sizeof("null"));
    return &table.module;
}

static opal_accelerator_base_module_t *stand_aside(void)
{
    /* Not a notice, which reads Open MPI's structures. */
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    if (NULL == local_rank || 0 == strcmp(local_rank, "0")) {
        fprintf(stderr,
                "ompi-cuda: the plug-ins were %s.\n"
                "They stand aside, so MPI calls cannot take GPU buffers. Build ompi-cuda again, "
                "for this Open MPI.\n",
                mismatch);
    }
    return is_only_choice() ? inert_module() : NULL;
}

static opal_accelerator_base_module_t *component_init(void)
{
    if (NULL != mismatch) {
        return stand_aside();
    }
    if (!is_only_choice() && !cuda_driver_load()) {
        return NULL;
    }
    cuda_host_init();
    return &cuda_module;
}

/* Sessions may initialise us again afterwards. */
static void component_finalize(opal_accelerator_base_module_t *always_null)
{
    (void) always_null;
    if (NULL != mismatch) {
        return;
    }
    if (cuda_settings.report) {
        cuda_counters_report();
    }
    cuda_memory_finalize();
    cuda_views_finalize();
    cuda_pools_finalize();
    cuda_contexts_finalize();
    cuda_pointer_set_guarded(false);
}

opal_accelerator_base_component_t mca_accelerator_cuda_component = {
    .base_version =
        {
            OPAL_ACCELERATOR_BASE_VERSION_1_0_0,
            .mca_component_name = "cuda",
            MCA_BASE_MAKE_VERSION(component, OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION,
                                  OPAL_RELEASE_VERSION),
            .mca_register_component_params = component_register,
        },
    .accelerator_init = component_init,
    .accelerator_finalize = component_finalize,
};
