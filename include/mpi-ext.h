/* For programs that test MPIX_CUDA_AWARE_SUPPORT at compile time, where an Open MPI built without
 * CUDA says 0. Compile them with -I PREFIX/include/ompi-cuda. */
#ifndef OMPI_CUDA_MPI_EXT_H
#define OMPI_CUDA_MPI_EXT_H

/* Keeps -pedantic quiet about #include_next. */
#pragma GCC system_header
#include_next <mpi-ext.h>

#undef MPIX_CUDA_AWARE_SUPPORT
#define MPIX_CUDA_AWARE_SUPPORT 1

#endif
