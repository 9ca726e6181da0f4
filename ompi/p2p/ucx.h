/* What the UCX under pml/ucx can do. */
#ifndef OMPI_CUDA_P2P_UCX_H
#define OMPI_CUDA_P2P_UCX_H

#include <stdbool.h>

/** Whether it was built with CUDA and its configuration leaves that on. Asked once. */
bool p2p_ucx_has_cuda(void);

#endif
