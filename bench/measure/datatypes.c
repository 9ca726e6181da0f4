/* Non-contiguous messages, and the transpose of a distributed FFT. Sizes are of packed data. */
#include "bench/measure/trial.h"

#include <math.h>

#define SCATTER_CELL 16
#define STRIDED_BLOCK 32
#define MOST_RANKS (TRIAL_TYPES / 2)

/* The same layout on both sides of a ping-pong. */
static void use_type(trial_t *trial, size_t span)
{
    MPI_Type_commit(&trial->types[0]);
    trial->operations = 2;
    trial_allocate(trial, span, span);
}

static void run_typed(trial_t *trial)
{
    ping_pong(trial, 1, trial->types[0]);
}

size_t square_edge(size_t count)
{
    const size_t edge = (size_t) lround(sqrt((double) count));
    CHECK_EQUAL(edge * edge, count);
    return edge;
}

/* The face of a cube in which no two doubles adjoin. */
static void prepare_face(trial_t *trial)
{
    const int edge = (int) (trial->edge = square_edge(trial->count));
    MPI_Type_create_subarray(3, (int[]){edge, edge, edge}, (int[]){edge, edge, 1}, (int[]){0, 0, 0},
                             MPI_ORDER_C, MPI_DOUBLE, &trial->types[0]);
    use_type(trial, trial->count * trial->edge);
}

static double on_face(const trial_t *trial, size_t index)
{
    return 0 == index % trial->edge ? from_peer(trial, index) : UNTOUCHED;
}

/* One double in each cell, at an irregular place that is never next to the following cell. */
static size_t scattered_index(size_t cell)
{
    return cell * SCATTER_CELL + (cell * 2654435761U >> 16) % (SCATTER_CELL - 1);
}

static void prepare_scattered(trial_t *trial)
{
    int *indices = test_malloc(trial->count * sizeof(int));
    for (size_t cell = 0; cell < trial->count; cell++) {
        indices[cell] = (int) scattered_index(cell);
    }
    MPI_Type_create_indexed_block((int) trial->count, 1, indices, MPI_DOUBLE, &trial->types[0]);
    free(indices);
    use_type(trial, trial->count * SCATTER_CELL);
}

static double at_scattered_places(const trial_t *trial, size_t index)
{
    return index == scattered_index(index / SCATTER_CELL) ? from_peer(trial, index) : UNTOUCHED;
}

static void prepare_strided(trial_t *trial)
{
    CHECK_EQUAL(trial->count % STRIDED_BLOCK, 0);
    MPI_Type_vector((int) (trial->count / STRIDED_BLOCK), STRIDED_BLOCK, 2 * STRIDED_BLOCK,
                    MPI_DOUBLE, &trial->types[0]);
    use_type(trial, 2 * trial->count);
}

static double in_even_blocks(const trial_t *trial, size_t index)
{
    return 0 == index / STRIDED_BLOCK % 2 ? from_peer(trial, index) : UNTOUCHED;
}

/*
 * A cube of `count` doubles goes from slabs along its middle axis to slabs along its last. So the
 * blocks sent are short rows, and those received are planes.
 */
static void prepare_alltoallw(trial_t *trial)
{
    const int edge = (int) (trial->edge = (size_t) lround(cbrt((double) trial->count)));
    const int slab = edge / test_ranks;
    CHECK_AT_MOST(test_ranks, MOST_RANKS);
    CHECK_EQUAL((size_t) edge * edge * slab * test_ranks, trial->count);

    const int block[] = {edge, slab, slab};
    for (int peer = 0; peer < test_ranks; peer++) {
        MPI_Datatype *send = &trial->types[peer], *receive = &trial->types[MOST_RANKS + peer];
        MPI_Type_create_subarray(3, (int[]){edge, slab, edge}, block, (int[]){0, 0, peer * slab},
                                 MPI_ORDER_C, MPI_DOUBLE, send);
        MPI_Type_create_subarray(3, (int[]){edge, edge, slab}, block, (int[]){0, peer * slab, 0},
                                 MPI_ORDER_C, MPI_DOUBLE, receive);
        MPI_Type_commit(send);
        MPI_Type_commit(receive);
    }
    trial_allocate(trial, trial->count / (size_t) test_ranks, trial->count / (size_t) test_ranks);
}

static void run_alltoallw(trial_t *trial)
{
    static const int ones[MOST_RANKS] = {1, 1, 1, 1, 1, 1}, zeros[MOST_RANKS];
    MPI_Alltoallw(trial->send, ones, zeros, trial->types, trial->receive, ones, zeros,
                  trial->types + MOST_RANKS, MPI_COMM_WORLD);
}

static double in_other_slabs(const trial_t *trial, size_t index)
{
    const size_t edge = trial->edge, slab = edge / (size_t) test_ranks;
    const size_t z = index / (edge * slab), y = index / slab % edge;
    const size_t x = (size_t) test_rank * slab + index % slab;
    return sent(trial, (int) (y / slab), (z * slab + y % slab) * edge + x);
}

const bench_case_t datatype_cases[] = {
    {"face", prepare_face, run_typed, on_face, NULL},
    {"scattered", prepare_scattered, run_typed, at_scattered_places, NULL},
    {"strided", prepare_strided, run_typed, in_even_blocks, NULL},
    {"alltoallw", prepare_alltoallw, run_alltoallw, in_other_slabs, NULL},
    {0},
};
