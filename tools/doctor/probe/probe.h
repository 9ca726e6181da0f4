/* The parts of ompi-cuda-probe. All need MPI and MPI_T to be initialised. */
#ifndef OMPI_CUDA_TOOLS_DOCTOR_PROBE_PROBE_H
#define OMPI_CUDA_TOOLS_DOCTOR_PROBE_PROBE_H

#include "tools/doctor/facts.h"

/** A string parameter's value, or NULL if there is no such parameter. The caller frees it. */
char *read_parameter(const char *name);

/** Starts to watch the accelerator's counters. Ends the job if they cannot be read. */
void counters_start(void);

/** Adds the names of those that have risen since, without their prefix, and stops watching. */
void counters_stop(strings_t *risen);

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
