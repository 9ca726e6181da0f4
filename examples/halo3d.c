/* A 3-D halo exchange on device memory with subarray types, and no pack kernels. */
/*
 *     mpicc -I/usr/local/cuda/include halo3d.c -lcuda -o halo3d
 *     mpirun -n 8 --mca accelerator cuda ./halo3d
 */
#include "gpu.h"

#define EDGE 64         /* of a rank's cube */
#define SIDE (EDGE + 2) /* with its ghost cells */
#define CELLS ((size_t) SIDE * SIDE * SIDE)
#define FACES 6 /* 2a is the low side of axis a, and 2a + 1 its high side */
#define UNSET (-1.0)

/* The periodic grid of ranks, and this rank's place in it. */
static MPI_Comm grid;
static int shape[3], place[3];

/* `depth` is 0 for the ghost layer and 1 for the last layer of data. */
static MPI_Datatype layer_type(int face, int depth)
{
    const int cube[] = {SIDE, SIDE, SIDE};
    int layer[] = {EDGE, EDGE, EDGE}, corner[] = {1, 1, 1};
    layer[face / 2] = 1;
    corner[face / 2] = face % 2 ? SIDE - 1 - depth : depth;

    MPI_Datatype type;
    MPI_Type_create_subarray(3, cube, layer, corner, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* A real program makes its types once and exchanges many times. */
static void exchange_halos(double *cube)
{
    MPI_Datatype outgoing[FACES], incoming[FACES];
    MPI_Request requests[2 * FACES];
    for (int face = 0; face < FACES; face++) {
        int opposite, neighbour;
        MPI_Cart_shift(grid, face / 2, face % 2 ? 1 : -1, &opposite, &neighbour);
        outgoing[face] = layer_type(face, 1);
        incoming[face] = layer_type(face ^ 1, 0);
        MPI_Irecv(cube, 1, incoming[face], opposite, face, grid, &requests[face]);
        MPI_Isend(cube, 1, outgoing[face], neighbour, face, grid, &requests[FACES + face]);
    }
    MPI_Waitall(2 * FACES, requests, MPI_STATUSES_IGNORE);
    for (int face = 0; face < FACES; face++) {
        MPI_Type_free(&outgoing[face]);
        MPI_Type_free(&incoming[face]);
    }
}

/* A cell's number in the whole domain, or UNSET if it lies in more ghost layers than that. */
static double cell_value(size_t cell, int most_ghost_layers)
{
    double number = 0;
    for (int axis = 2; axis >= 0; axis--, cell /= SIDE) {
        const int local = (int) (cell % SIDE), length = shape[axis] * EDGE;
        most_ghost_layers -= 0 == local || SIDE - 1 == local;
        number = number * length + (place[axis] * EDGE + local - 1 + length) % length;
    }
    return most_ghost_layers < 0 ? UNSET : number;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 3, shape, (int[]){1, 1, 1}, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 3, place);

    const CUdevice device = use_local_gpu();
    CUdeviceptr cube;
    double *values = host_doubles(CELLS);
    for (size_t cell = 0; cell < CELLS; cell++) {
        values[cell] = cell_value(cell, 0);
    }
    CHECK(cuMemAlloc(&cube, CELLS * sizeof(double)));
    CHECK(cuMemcpyHtoD(cube, values, CELLS * sizeof(double)));

    exchange_halos(as_pointer(cube));

    long wrong = 0;
    CHECK(cuMemcpyDtoH(values, cube, CELLS * sizeof(double)));
    for (size_t cell = 0; cell < CELLS; cell++) {
        wrong += values[cell] != cell_value(cell, 1);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, grid);
    if (0 == rank) {
        printf("%s: %ld wrong cells in %d x %d x %d cubes of %d^3\n", wrong ? "WRONG" : "Correct",
               wrong, shape[0], shape[1], shape[2], EDGE);
    }

    free(values);
    CHECK(cuMemFree(cube));
    MPI_Comm_free(&grid);
    MPI_Finalize();
    CHECK(cuDevicePrimaryCtxRelease(device));
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
