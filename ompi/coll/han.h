/*
 * coll/han gives up on uneven nodes, and with one rank a node, by putting the module below it in
 * its own places in the communicator's table. Where it does not find itself there, it asks all
 * ranks again in later calls, and those without our plug-ins never answer. So it gets our places
 * for the length of each call.
 */
#ifndef OMPI_CUDA_COLL_HAN_H
#define OMPI_CUDA_COLL_HAN_H

#include "ompi/coll/call.h"

/** Changes han's entries in the module's `lower`, so call it once those have been judged. */
void coll_han_wrap(coll_module_t *module, ompi_communicator_t *comm);

/** Before the other entries are restored. */
void coll_han_unwrap(coll_module_t *module, ompi_communicator_t *comm);

#endif
