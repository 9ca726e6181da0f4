/* Turns a trial's choices into arguments that agree on all ranks. */
#ifndef TEST_ARGUMENTS_H
#define TEST_ARGUMENTS_H

#include "test/mpi/collectives/trial.h"

/** Fills in `trial->call` and this rank's role, and says which bytes each buffer must cover. */
void arguments_choose(trial_t *trial, span_t *send, span_t *receive);

#endif
