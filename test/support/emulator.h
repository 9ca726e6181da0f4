/* The emulator's counters and controls. On a real driver, every counter reads 0. */
#ifndef TEST_EMULATOR_H
#define TEST_EMULATOR_H

#include <stdbool.h>

bool test_emulated(void);

/** Skips the current case on a real driver. */
void test_need_emulator(void);

/** This process's driver calls so far, without event and stream polls. */
unsigned long long test_driver_calls(void);

/** Those whose name starts with `prefix`, polls included. */
unsigned long long test_driver_calls_to(const char *prefix);

/** Bytes moved between host and device memory so far. */
unsigned long long test_host_bytes(void);

unsigned long long test_driver_failures(void);
unsigned long long test_injected_failures(void);

/** `kind`: device_bytes, pinned_bytes, streams, events, modules, mappings or contexts. */
unsigned long long test_live(const char *kind);

/** Queued operations that have not run. */
unsigned long long test_pending(void);

/** Makes driver calls fail as CUEMU_FAIL does, counting from now. NULL ends that. */
void test_inject(const char *specification);

#endif
