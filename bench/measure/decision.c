/* Times one decision of the rule library, on the shipped P5en regions. */
#include "bench/measure/clock.h"
#include "rules/rules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DECISIONS 100000
#define BATCHES 50

/* Sizes jump between 1 B and 16 GiB, so that the branch predictor cannot learn the search. */
static bool decide_many(const rules_table_t *table)
{
    static uint64_t random = 1;
    int matches = 0;
    for (int i = 0; i < DECISIONS; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        const uint64_t bytes = UINT64_C(1) << (random >> 32) % 35;
        matches += NULL != *rules_decide(table, RULES_ALLGATHER, bytes);
    }
    return DECISIONS == matches;
}

int main(void)
{
    rules_error_t error = {"out of memory"};
    const rules_shape_t shape = {.ranks = 64, .nodes = 64, .ranks_per_node = 1};
    rules_set_t *set = rules_load("p5en", &error);
    rules_table_t *table = set ? rules_reduce(set, RULES_FOR_NCCL, shape) : NULL;
    if (!table) {
        (void) fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    double best = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now();
        if (!decide_many(table)) {
            (void) fprintf(stderr, "a size matched no rule\n");
            return EXIT_FAILURE;
        }
        best = fmin(best, now() - start);
    }
    printf("result\tplugins=1\tseconds=%.9g\tchecked=1\n", best / DECISIONS);
    rules_table_free(table);
    rules_free(set);
    return EXIT_SUCCESS;
}
