/* Compares assign_gpus with a search of all assignments, on random distances. */
#include "tools/bind/assign.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_RANKS 7
#define MOST_GPUS 4
#define SEEDS 2000

typedef struct {
    size_t ranks;
    size_t gpus;
    int distances[MOST_RANKS * MOST_GPUS];
} problem_t;

/* INT_MAX for an assignment that is uneven or names no GPU. */
static int total_distance(const problem_t *problem, const size_t *gpu_of)
{
    size_t loads[MOST_GPUS] = {0};
    int total = 0;
    for (size_t rank = 0; rank < problem->ranks; rank++) {
        if (gpu_of[rank] >= problem->gpus) {
            return INT_MAX;
        }
        loads[gpu_of[rank]]++;
        total += problem->distances[rank * problem->gpus + gpu_of[rank]];
    }
    for (size_t gpu = 0; gpu < problem->gpus; gpu++) {
        size_t least = problem->ranks / problem->gpus;
        if (loads[gpu] < least || loads[gpu] > least + 1) {
            return INT_MAX;
        }
    }
    return total;
}

static int least_total_distance(const problem_t *problem)
{
    size_t gpu_of[MOST_RANKS + 1] = {0};
    int least = INT_MAX;
    while (0 == gpu_of[problem->ranks]) {
        int total = total_distance(problem, gpu_of);
        least = total < least ? total : least;
        for (size_t rank = 0; ++gpu_of[rank] == problem->gpus && rank < problem->ranks; rank++) {
            gpu_of[rank] = 0;
        }
    }
    return least;
}

int main(void)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        unsigned state = seed;
        problem_t problem = {.ranks = 1 + seed % MOST_RANKS, .gpus = 1 + seed % MOST_GPUS};
        for (size_t i = 0; i < problem.ranks * problem.gpus; i++) {
            problem.distances[i] = rand_r(&state) % 5;
        }
        size_t *gpu_of = assign_gpus(problem.ranks, problem.gpus, problem.distances);
        int total = total_distance(&problem, gpu_of);
        int least = least_total_distance(&problem);
        free(gpu_of);
        if (total != least) {
            printf("seed %u: the distances add up to %d, but %d is possible\n", seed, total, least);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
