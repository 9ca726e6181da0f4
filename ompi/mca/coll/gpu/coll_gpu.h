/* What the component's life cycle needs from the collectives. */
#ifndef OMPI_CUDA_COLL_GPU_H
#define OMPI_CUDA_COLL_GPU_H

#include "ompi/gpu/gpu.h"

#include "ompi/mca/coll/coll.h"

/** Registers the collectives' parameters. `cuda` is not set yet. */
int coll_gpu_register(const mca_base_component_t *component);

/** A hash of the settings that ranks must share to take a path together. */
uint64_t coll_gpu_settings(void);

mca_coll_base_module_t *coll_gpu_comm_query(struct ompi_communicator_t *comm, int *priority);

#endif
