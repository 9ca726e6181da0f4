/* Which paths ran and what is held, as MPI_T variables and as the report at finalize. */
#ifndef OMPI_CUDA_COUNTERS_H
#define OMPI_CUDA_COUNTERS_H

#include "opal_config.h"

#include "opal/mca/accelerator/cuda/api.h"
#include "opal/mca/mca.h"

void cuda_counters_register(const mca_base_component_t *component);
void cuda_counters_report(void);

void cuda_count(cuda_counter_t counter, uint64_t amount);
void cuda_uncount(cuda_counter_t level, uint64_t amount);
uint64_t cuda_counter(cuda_counter_t counter);

#endif
