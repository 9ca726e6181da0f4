/* The datatypes that applications use most. */
#include "test/mpi/datatypes/shapes.h"

#include "test/mpi/datatypes/draw.h"

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

MPI_Datatype strided(int count, MPI_Datatype element)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, element, &type);
    return committed(type);
}

MPI_Datatype scattered(int count)
{
    enum {
        ROOM = 8
    };
    test_random_t random = test_random(count);
    int *indices = test_malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) {
        int other = below(&random, i + 1);
        indices[i] = indices[other];
        indices[other] = i * ROOM + below(&random, ROOM - 1);
    }
    MPI_Datatype type;
    MPI_Type_create_indexed_block(count, 1, indices, MPI_DOUBLE, &type);
    free(indices);
    return committed(type);
}

MPI_Datatype face(int side, int axis)
{
    int sizes[] = {side, side, side}, parts[] = {side, side, side}, starts[] = {0, 0, 0};
    parts[axis] = 1;
    starts[axis] = 1;
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, parts, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    return committed(type);
}

int next_rank(void)
{
    return (test_rank + 1) % test_ranks;
}

int previous_rank(void)
{
    return (test_rank + test_ranks - 1) % test_ranks;
}
