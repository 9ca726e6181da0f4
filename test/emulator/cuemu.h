/* What the emulator exports beyond the Driver API. All of it concerns the calling process. */
#ifndef CUEMU_H
#define CUEMU_H

/** The calls so far whose exported name starts with `prefix`. */
unsigned long long cuemu_calls(const char *prefix);

/** The bytes that copies and kernels have moved between host and device memory. */
unsigned long long cuemu_host_bytes(void);

/** The calls that failed, injected failures included. NOT_READY and NOT_INITIALIZED do not count.
 */
unsigned long long cuemu_failed_calls(void);

/** Replaces CUEMU_FAIL, counting calls from now. NULL ends all injection. */
void cuemu_fail(const char *specification);

/** The failures injected so far. */
unsigned long long cuemu_injected(void);

/** `kind`: device_bytes, pinned_bytes, streams, events, modules, mappings or contexts. */
unsigned long long cuemu_live(const char *kind);

/** The copies, memsets, kernels and stream memory operations that have not run. */
unsigned long long cuemu_pending(void);

#endif
