#include "opal/mca/accelerator/cuda/module.h"

#if OPAL_MAJOR_VERSION == 5

static int create_event(int device, opal_accelerator_event_t **event)
{
    return cuda_event_create(device, event, false);
}

opal_accelerator_base_module_t cuda_module = {
    CUDA_MODULE_COMMON_ENTRIES,
    .create_event = create_event,
};

#endif
