/* Our entries in a file's function table. */
#ifndef OMPI_CUDA_IO_FILE_H
#define OMPI_CUDA_IO_FILE_H

#include "ompi/gpu/compat.h"
#include "ompi/gpu/gpu.h"

#include "ompi/file/file.h"

void io_files_init(void);
void io_files_free(void);

/** Before the file is opened. Open MPI closes it even if that fails, which ends the patch. */
int io_file_patch(ompi_file_t *handle);

#endif
