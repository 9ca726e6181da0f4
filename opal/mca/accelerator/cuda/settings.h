/* The accelerator's MCA parameters. */
#ifndef OMPI_CUDA_SETTINGS_H
#define OMPI_CUDA_SETTINGS_H

#include "opal_config.h"

#include "opal/mca/accelerator/cuda/api.h"
#include "opal/mca/mca.h"

extern cuda_settings_t cuda_settings;

/** `status` is "ready", or why the component stands aside. */
void cuda_settings_register(const mca_base_component_t *component, const char *status);

#endif
