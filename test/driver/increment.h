/* The argument of the tests' kernel. */
#ifndef DRIVER_TEST_INCREMENT_H
#define DRIVER_TEST_INCREMENT_H

#include <stdint.h>

typedef struct {
    uint64_t to, from, bytes;
} increment_t;

#endif
