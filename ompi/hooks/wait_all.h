/* From Open MPI 5.0.10 on, MPI_Waitall without statuses drops the error of a request that had
 * ended before the call. */
#ifndef OMPI_CUDA_HOOKS_WAIT_ALL_H
#define OMPI_CUDA_HOOKS_WAIT_ALL_H

void gpu_wait_all_install(void);
void gpu_wait_all_uninstall(void);

#endif
