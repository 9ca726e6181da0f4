/* Work that is queued now and runs late, to show who waits for it. */
#ifndef TEST_LATER_H
#define TEST_LATER_H

#include "test/support/buffer.h"

/** Queues a copy of `from` to `to` on `stream`. Neither may be pageable memory. */
void test_copy_later(const test_buffer_t *to, const test_buffer_t *from, CUstream stream);

/**
 * Queues the writing of the pattern `key` on the default stream of the buffer's context. The result
 * is for test_finish_later().
 */
test_buffer_t test_fill_later(const test_buffer_t *buffer, uint64_t key);

/** Waits for that default stream, and frees `source`. */
void test_finish_later(const test_buffer_t *source);

#endif
