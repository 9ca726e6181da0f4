/* Stands in for a header that only an Open MPI with PERUSE installs. Without it nothing uses this
 * type, but peruse-internal.h still names it. */
#ifndef OMPI_CUDA_STAND_IN_PERUSE_H
#define OMPI_CUDA_STAND_IN_PERUSE_H

typedef void *peruse_event_h;

#endif
