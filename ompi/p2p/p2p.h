/* Device messages. The pml's table is wrapped, and ob1 is given a direct path within the node. */
#ifndef OMPI_CUDA_P2P_H
#define OMPI_CUDA_P2P_H

#include <stdbool.h>

/** After the pml's selection and the modex, and before processes are added. */
void p2p_install(bool direct);
void p2p_uninstall(void);

#endif
