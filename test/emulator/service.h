/* The thread that runs queued work which no call of this process will ever ask for. */
#ifndef CUEMU_SERVICE_H
#define CUEMU_SERVICE_H

#include "test/emulator/heap.h"
#include "test/emulator/queue.h"

void service_start(void);

/** Tells the owner of a heap that one of its events is wanted. */
void service_wake(heap_t *heap);

/** Has all that is now in `stream` run after a while, since the host can watch for its effect. */
void service_promise(stream_t *stream);

/** Starts a detached thread that takes no signals. */
void start_thread(void *(*function)(void *), void *argument);

double now_in_ms(void);

#endif
