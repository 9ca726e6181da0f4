/* Whether the Open MPI that loaded us is the one whose headers we were built with. */
#ifndef OMPI_CUDA_LAYOUT_H
#define OMPI_CUDA_LAYOUT_H

/** NULL if it is, else what differs. It relies on no structure that could have moved. */
const char *cuda_layout_mismatch(void);

#endif
