/* One-sided calls with device operands, on windows in host memory. */
#ifndef OMPI_CUDA_RMA_H
#define OMPI_CUDA_RMA_H

#include "ompi/gpu/gpu.h"

#include "opal/mca/mca.h"

void rma_register(const mca_base_component_t *component);

/** Once the osc framework is open, and before the first window. */
void rma_install(void);

/** Once no window is left. */
void rma_uninstall(void);

#endif
