/* The way to the modules below ours. */
#ifndef OMPI_CUDA_COLL_LOWER_H
#define OMPI_CUDA_COLL_LOWER_H

#include "ompi/coll/call.h"

/** Hands the call to the module that would have served it without us. */
int coll_call_lower(const coll_call_t *call);

/** Likewise for buffers that were found on the host, about which the call then asks no more. */
int coll_call_lower_on_host(const coll_call_t *call, cuda_range_t send, cuda_range_t receive);

const mca_coll_base_module_t *coll_lower_module(const coll_call_t *call);

#endif
