/* The shipped set p5en, which uses `extend`, against AWS's resolved vertices. */
#include "test/rules/library.h"

#include <inttypes.h>

/* Rank counts are multiplied by this, which makes 47780 4/15 whole. */
#define RANK_SCALE 15

static const struct {
    uint64_t ranks_per_node;
    rules_algorithm_t algorithm;
    rules_protocol_t protocol;
    size_t count;
    rules_point_t vertices[10];
} published[] = {
    {8,
     RULES_RING,
     RULES_LL,
     7,
     {{0, 240},
      {131072, 240},
      {262144, 480},
      {8388608, 3840},
      {33554432, 15360},
      {34359738368, 15728640},
      {0, 15728640}}},
    {8,
     RULES_RING,
     RULES_LL128,
     10,
     {{34359738368, 15728640},
      {33554432, 15360},
      {8388608, 3840},
      {262144, 480},
      {131072, 240},
      {268435456, 240},
      {2147483648, 1920},
      {8589934592, 7680},
      {17179869184, 15360},
      {107374182400, 96000}}},
    {8,
     RULES_RING,
     RULES_SIMPLE,
     6,
     {{107374182400, 96000},
      {17179869184, 15360},
      {8589934592, 7680},
      {268435456, 240},
      {17179869184, 240},
      {107374182400, 240}}},
    {1,
     RULES_PAT,
     RULES_SIMPLE,
     10,
     {{0, 30},
      {65536, 30},
      {1048576, 30},
      {16777216, 480},
      {50331648, 960},
      {117440512, 1920},
      {107374182400, 1536240},
      {107374182400, 15728640},
      {65536, 15728640},
      {0, 15728640}}},
    {1,
     RULES_RING,
     RULES_LL128,
     9,
     {{107374182400, 1536240},
      {117440512, 1920},
      {50331648, 960},
      {16777216, 480},
      {1048576, 30},
      {4194304, 30},
      {50331648, 240},
      {301989888, 1920},
      {107374182400, 716704}}},
    {1,
     RULES_RING,
     RULES_SIMPLE,
     5,
     {{107374182400, 716704},
      {301989888, 1920},
      {50331648, 240},
      {4194304, 30},
      {107374182400, 30}}},
};

static void compare(const rules_set_t *set, rules_collective_t collective, uint64_t bytes,
                    rules_shape_t shape)
{
    test_describe("%" PRIu64 " bytes, %" PRIu64 " ranks on %" PRIu64 " nodes", bytes, shape.ranks,
                  shape.nodes);
    const rules_choice_t *choice = first_match(set, collective, bytes, shape);
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        if (published[i].ranks_per_node == shape.ranks_per_node &&
            reference_contains(published[i].vertices, published[i].count,
                               (rules_point_t){bytes, shape.ranks * RANK_SCALE})) {
            CHECK(NULL != choice);
            CHECK_EQUAL(choice->algorithm, published[i].algorithm);
            CHECK_EQUAL(choice->protocol, published[i].protocol);
            return;
        }
    }
    CHECK(NULL == choice);
}

void p5en_matches_the_published_vertices(void)
{
    static const uint64_t ranks_per_node[] = {1, 4, 8};
    rules_error_t error;
    rules_set_t *set = rules_load("p5en", &error);
    CHECK(NULL != set);
    test_random_t random = test_random(0);
    for (int round = 0; round < 20000; round++) {
        const uint64_t each = ranks_per_node[test_random_below(&random, COUNT_OF(ranks_per_node))];
        const uint64_t nodes = 1 + test_random_size(&random, RULES_MAX_RANKS / each);
        /* Round sizes often fall on an edge. */
        uint64_t bytes = test_random_size(&random, 64);
        bytes <<= test_random_below(&random, 33);
        bytes += test_random_below(&random, 2);
        compare(set, round % 2 ? RULES_ALLGATHER : RULES_REDUCE_SCATTER, bytes,
                rules_nccl_shape(nodes * each, nodes));
    }

    /* Both lie on the edge between LL128 and Simple, where floating point picks the later rule. */
    CHECK_EQUAL(first_match(set, RULES_ALLGATHER, 671088640, rules_nccl_shape(40, 5))->protocol,
                RULES_LL128);
    CHECK_EQUAL(first_match(set, RULES_ALLGATHER, 1610612736, rules_nccl_shape(96, 12))->protocol,
                RULES_LL128);
    CHECK(NULL == first_match(set, RULES_ALLREDUCE, MIB, rules_nccl_shape(128, 16)));
    rules_free(set);
}
