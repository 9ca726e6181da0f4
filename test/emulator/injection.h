/* Making calls fail, by CUEMU_FAIL or cuemu_fail(). */
#ifndef CUEMU_INJECTION_H
#define CUEMU_INJECTION_H

#include "test/emulator/call.h"

/** Counts a call, and gives the error that it is to fail with, if any. */
CUresult injection_for(const char *name);

#endif
