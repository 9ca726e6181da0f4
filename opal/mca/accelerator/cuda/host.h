/* Addresses that cannot be device memory, known without asking the driver. */
#ifndef OMPI_CUDA_HOST_H
#define OMPI_CUDA_HOST_H

#include <stdbool.h>

void cuda_host_init(void);
bool cuda_host_is_plain(const void *address);

/** For an address that the driver does not know: its neighbours may be plain from now on. */
void cuda_host_learn(const void *address);

#endif
