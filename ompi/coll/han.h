/*
 * coll/han gives up on some communicators, such as those with uneven nodes, by putting the module
 * below it in its own place in the table. It does so only if it finds itself there, and otherwise
 * asks all ranks again in every call. So it gets our place for the length of a call.
 */
#ifndef OMPI_CUDA_COLL_HAN_H
#define OMPI_CUDA_COLL_HAN_H

#include "ompi/coll/call.h"

/** Changes the entries of the module's `lower` that are han's. Nothing may judge them afterwards.
 */
void coll_han_wrap(coll_module_t *module, const ompi_communicator_t *comm);

/** Changes them back. May be repeated. */
void coll_han_unwrap(coll_module_t *module);

#endif
