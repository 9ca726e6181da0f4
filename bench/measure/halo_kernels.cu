/* The pack kernels that a user would write for a halo: one launch for all six faces. */
#include "bench/measure/halo_layout.h"
#include "examples/kernel.h"

/* Moves this thread's cell of face blockIdx.y: out of the last layer, or into the ghost layer. */
template <bool pack> __device__ __forceinline__ void move_cell(const halo_arguments_t &halo)
{
    const uint32_t cell = blockIdx.x * blockDim.x + threadIdx.x, face = blockIdx.y;
    if (cell >= halo.edge * halo.edge) {
        return;
    }
    const uint64_t side = halo.edge + 2, depth = pack ? 1 : 0;
    const uint64_t layer = face % 2 ? side - 1 - depth : depth;
    const uint64_t row = cell / halo.edge + 1, column = cell % halo.edge + 1;
    const uint64_t index = face < 2   ? (layer * side + row) * side + column
                           : face < 4 ? (row * side + layer) * side + column
                                      : (row * side + column) * side + layer;
    const uint64_t in_cube = halo.cube + index * sizeof(double);
    const uint64_t in_packed =
        halo.packed + (uint64_t{face} * halo.edge * halo.edge + cell) * sizeof(double);
    KERNEL_WRITE(double, pack ? in_packed : in_cube) =
        KERNEL_READ(double, pack ? in_cube : in_packed);
}

KERNEL(halo_pack, halo_arguments_t, halo)
{
    move_cell<true>(halo);
}

KERNEL(halo_unpack, halo_arguments_t, halo)
{
    move_cell<false>(halo);
}
