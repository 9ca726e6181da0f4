/* What the emulator runs in place of the PTX in increment.c. */
#include "test/driver/increment.h"

KERNEL(driver_test_increment, increment_t, job)
{
    const uint64_t offset = sizeof(uint32_t) * (blockIdx.x * blockDim.x + threadIdx.x);
    if (offset < job.bytes) {
        KERNEL_WRITE(uint32_t, job.to + offset) = KERNEL_READ(uint32_t, job.from + offset) + 1;
    }
}
