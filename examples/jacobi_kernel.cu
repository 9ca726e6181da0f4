/* One Jacobi step: each cell becomes the mean of its four neighbours. */
#include "jacobi.h"
#include "kernel.h"

KERNEL(jacobi_step, jacobi_step_t, step)
{
    const uint64_t column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y + 1;
    if (0 == column || column + 1 >= step.columns) {
        return;
    }
    const uint64_t across = sizeof(double), down = step.columns * across;
    const uint64_t offset = row * down + column * across, cell = step.from + offset;
    KERNEL_WRITE(double, step.to + offset) =
        (KERNEL_READ(double, cell - down) + KERNEL_READ(double, cell + down) +
         KERNEL_READ(double, cell - across) + KERNEL_READ(double, cell + across)) /
        4;
}
