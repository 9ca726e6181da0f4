/* What the emulator runs in place of the PTX in increment.c. */
#include "test/driver/increment.h"

KERNEL(driver_test_increment, increment_t, job)
{
    const uint64_t offset = sizeof(uint32_t) * (blockIdx.x * blockDim.x + threadIdx.x);
    if (offset < job.bytes) {
        KERNEL_WRITE(uint32_t, job.to + offset) = KERNEL_READ(uint32_t, job.from + offset) + 1;
    }
}

/* Has no PTX: it tests how the emulator treats what a GPU would do in two accesses. */
struct word_pair_t {
    uint32_t first, second;
};

KERNEL(driver_test_copy_pair, increment_t, job)
{
    KERNEL_WRITE(word_pair_t, job.to) = KERNEL_READ(word_pair_t, job.from);
}
