/* Stands in for a header that Open MPI does not install: the conversion that op.h uses. */
#ifndef OMPI_CUDA_STAND_IN_FINT_H
#define OMPI_CUDA_STAND_IN_FINT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint) (value))

#endif
