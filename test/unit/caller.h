/* Calls the selected accelerator as Open MPI does, with any context current or none. */
#ifndef TEST_CALLER_H
#define TEST_CALLER_H

#include "ompi_config.h"

#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"

#include "test/support/support.h"

#define SERIES_6 (OMPI_MAJOR_VERSION >= 6)
#define NO_DEVICE MCA_ACCELERATOR_NO_DEVICE_ID
#define ANY_DIRECTION MCA_ACCELERATOR_TRANSFER_UNSPEC

/** The GPU that test_main() gave this rank. */
int own_gpu(void);

/** Runs `body` three times, with CALL made from the test's context, another GPU's, and none. */
void for_each_caller(void (*body)(void));

/** Defines the case `name`, whose body follows and is run for each caller. */
#define CALLER_CASE(name)                                                                          \
    static void name##_once(void);                                                                 \
    static void name(void)                                                                         \
    {                                                                                              \
        for_each_caller(name##_once);                                                              \
    }                                                                                              \
    static void name##_once(void)

void caller_enter(void);
int caller_leave(const char *file, int line, int result);

/** Calls an entry of the accelerator, and fails the case if that changed the current context. */
#define CALL(entry, ...)                                                                           \
    (caller_enter(), caller_leave(__FILE__, __LINE__, opal_accelerator.entry(__VA_ARGS__)))
#define CHECK_CALL(entry, ...) CHECK_EQUAL(CALL(entry, __VA_ARGS__), OPAL_SUCCESS)

opal_accelerator_stream_t *new_stream(int device);
opal_accelerator_event_t *new_event(int device);
void release(void *object);

void await_event(opal_accelerator_event_t *event);

/** Waits for `stream` by means of an event, which both series can do. */
void await_stream(opal_accelerator_stream_t *stream);

#endif
