#include "ompi/gpu/gpu.h"

#include <dlfcn.h>
#include <string.h>

#include "ompi_cuda_config.h"

const cuda_api_t *cuda;

const char *gpu_attach(void)
{
    /* Open MPI opens its plug-ins with RTLD_GLOBAL. */
    const cuda_api_t *api = dlsym(RTLD_DEFAULT, CUDA_API_SYMBOL);
    if (NULL == api) {
        return "our accelerator plug-in is not loaded";
    }
    if (CUDA_API_VERSION != api->version || 0 != strcmp(api->product_version, OMPI_CUDA_VERSION) ||
        0 != strcmp(api->built_for, OMPI_CUDA_OMPI_VERSION)) {
        return "the accelerator plug-in is from another build of ompi-cuda, whose layout may "
               "differ";
    }
    if (!api->attach()) {
        return "our accelerator is not the selected one";
    }
    cuda = api;
    return NULL;
}
