/* Many random collectives in flight at once. */
#ifndef TEST_FLIGHT_H
#define TEST_FLIGHT_H

#include "test/mpi/collectives/trial.h"

/** Draws teams from `parent` and collectives on them; each rank starts and ends them its own way.
 */
void flight_try(MPI_Comm parent, int number, size_t most_bytes);

#endif
