/* What differs between Open MPI 5.0 and 6.0. */
#ifndef OMPI_CUDA_GPU_COMPAT_H
#define OMPI_CUDA_GPU_COMPAT_H

#include "ompi_config.h"

#include "ompi/mca/io/io.h"

#if OMPI_MAJOR_VERSION >= 6
typedef size_t gpu_count_t;
typedef ptrdiff_t gpu_disp_unit_t;
typedef mca_io_base_component_3_0_0_t gpu_io_component_t;
typedef mca_io_base_module_3_0_0_t gpu_io_module_t;
#define GPU_IO_VERSION v3_0_0
#define GPU_COLL_VERSION MCA_COLL_BASE_VERSION_3_0_0
#else
#define GPU_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
typedef int gpu_count_t;
typedef int gpu_disp_unit_t;
typedef mca_io_base_component_2_0_0_t gpu_io_component_t;
typedef mca_io_base_module_2_0_0_t gpu_io_module_t;
#define GPU_IO_VERSION v2_0_0
#endif

#endif
