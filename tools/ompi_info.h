/* Asks the ompi_info on PATH about its Open MPI. */
#ifndef OMPI_CUDA_TOOLS_OMPI_INFO_H
#define OMPI_CUDA_TOOLS_OMPI_INFO_H

#include "tools/process.h"

/* The options that show the search path for plug-ins, and the start of its keys. */
#define OMPI_INFO_BASE_PARAMETERS "--level 9 --param mca base"
#define OMPI_INFO_COMPONENT_PATH "mca:mca:base:param:mca_base_component_path"

/** Runs `ompi_info --parsable` with `options`, which spaces divide. */
process_result_t ompi_info_run(const char *options);

/** Likewise, but it loads no plug-in, so lists only what is linked in and cannot crash in ours. */
process_result_t ompi_info_run_bare(const char *options);

/** The value on the line that starts with `key` and a colon, or NULL. The caller frees it. */
char *ompi_info_value(const process_result_t *info, const char *key);

#endif
