/* The parts of ompi-cuda-probe. All need MPI and MPI_T to be initialised. */
#ifndef OMPI_CUDA_TOOLS_DOCTOR_PROBE_PROBE_H
#define OMPI_CUDA_TOOLS_DOCTOR_PROBE_PROBE_H

#include "tools/doctor/facts.h"

/** A string parameter's value, or NULL if there is no such parameter. The caller frees it. */
char *read_parameter(const char *name);

/** One of the accelerator's counters, named without its prefix; 0 if there is no such counter. */
unsigned long long read_counter(const char *name);

/**
 * States whether this rank has our plug-ins and, if not, what kept them out. Is true if both are
 * ready. `system_directory` holds Open MPI's own plug-ins.
 */
bool examine_plugins(int rank, const char *system_directory);

/**
 * Collective. If every rank is `ready` and can use its `gpu`, sends a message between each two
 * ranks and sums over all, and states how each went.
 */
void try_transfers(int rank, bool ready, driver_t *driver, int gpu);

#endif
