/* Asks the ompi_info on PATH about its Open MPI. */
#ifndef OMPI_CUDA_TOOLS_OMPI_INFO_H
#define OMPI_CUDA_TOOLS_OMPI_INFO_H

#include "tools/process.h"

/** Runs `ompi_info --parsable` with `options`, which spaces divide. */
process_result_t ompi_info_run(const char *options);

/** The value on the line that starts with `key` and a colon, or NULL. The caller frees it. */
char *ompi_info_value(const process_result_t *info, const char *key);

#endif
