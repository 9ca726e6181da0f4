/* Which points a polygon covers. */
#include "test/rules/library.h"

#include <inttypes.h>
#include <stdio.h>

#define RULE "rule allreduce ring/ll "
#define BOX HEADER "limit 100G,1048576\n"

static bool covers(const rules_set_t *set, uint64_t bytes, uint64_t ranks)
{
    return NULL != first_match(set, RULES_ALLREDUCE, bytes, (rules_shape_t){ranks, 1, ranks});
}

/* A coarse lattice puts many points on edges; scaling it up tries the arithmetic's range. */
static void compare_one_polygon(test_random_t *random, rules_point_t scale)
{
    enum {
        SIDE = 12,
        MOST_VERTICES = 9
    };
    rules_point_t vertices[MOST_VERTICES];
    const size_t count = 3 + test_random_below(random, MOST_VERTICES - 2);
    char text[1024] = HEADER RULE;
    for (size_t i = 0; i < count; i++) {
        vertices[i].bytes = test_random_below(random, SIDE) * scale.bytes;
        vertices[i].ranks = test_random_below(random, SIDE) * scale.ranks;
        snprintf(text + strlen(text), 64, " %" PRIu64 ",%" PRIu64, vertices[i].bytes,
                 vertices[i].ranks);
    }
    test_describe("%s", text);
    rules_set_t *set = parsed(text);
    for (uint64_t ranks = scale.ranks; ranks <= SIDE * scale.ranks; ranks += scale.ranks) {
        rules_table_t *table = rules_reduce(set, RULES_FOR_NCCL, (rules_shape_t){ranks, 1, ranks});
        for (uint64_t step = 1; step <= 3 * SIDE; step++) {
            const rules_point_t point = {step / 3 * scale.bytes + step % 3 - 1, ranks};
            if (reference_contains(vertices, count, point) !=
                (NULL != *rules_decide(table, RULES_ALLREDUCE, point.bytes))) {
                FAIL("wrong at %" PRIu64 ",%" PRIu64, point.bytes, ranks);
            }
        }
        rules_table_free(table);
    }
    rules_free(set);
}

void polygons_agree_with_the_reference(void)
{
    test_random_t random = test_random(0);
    for (int round = 0; round < 1000; round++) {
        compare_one_polygon(&random, (rules_point_t){1, 1});
        rules_point_t scale = {1 + test_random_size(&random, RULES_MAX_BYTES / 13),
                               1 + test_random_size(&random, RULES_MAX_RANKS / 13)};
        compare_one_polygon(&random, scale);
    }
}

static void check_extended(const char *text, size_t index, uint64_t bytes, uint64_t ranks)
{
    test_describe("%s", text);
    rules_set_t *set = parsed(text);
    const rules_vertex_t *vertex = &set->rules[0]->polygon.vertices[index];
    CHECK(1 == vertex->bytes.denominator && 1 == vertex->ranks.denominator);
    CHECK_EQUAL(vertex->bytes.numerator, bytes);
    CHECK_EQUAL(vertex->ranks.numerator, ranks);
    rules_free(set);
}

void extend_stops_at_the_nearer_side(void)
{
    /* aws-ofi-nccl once took the farther side for these two: 100G,3276800 and 16T,1048576. */
    check_extended(BOX RULE "8M,256 32M,1024 extend 0,max", 2, 32 * GIB, 1048576);
    check_extended(BOX RULE "8G,512 16G,1024 extend max,16", 2, 100 * GIB, 6400);

    check_extended(BOX RULE "extend 16G,1024 8G,512 max,16", 0, 100 * GIB, 6400);
    check_extended(BOX RULE "64K,2 64K,64 extend 0,max", 2, 65536, 1048576);
    check_extended(BOX RULE "1K,8 2K,8 extend 0,max", 2, 100 * GIB, 8);
    check_extended(BOX RULE "300,10 200,20 extend 0,2", 2, 0, 40);
    check_extended(BOX "axes log2\n" RULE "1K,2 4K,4 extend max,2", 2, 100 * GIB, 20480);
}

void extended_edges_are_exact(void)
{
    /* The edge is bytes = 3000017 * ranks + 7, and leaves the box between two rank counts. */
    rules_set_t *set = parsed(BOX RULE "0,1 3000024,1 6000041,2 extend 0,max");
    for (uint64_t ranks = 1; ranks < 35000; ranks += 97) {
        CHECK(covers(set, 3000017 * ranks + 7, ranks));
        CHECK(!covers(set, 3000017 * ranks + 8, ranks));
    }
    CHECK(!covers(set, 100 * GIB + 1, 40000));
    CHECK(!covers(set, 0, RULES_MAX_RANKS + 1));
    rules_free(set);
}

void log_axes_bend_edges(void)
{
    /* On log2 axes the edge is bytes = 1000 * ranks^2. */
    rules_set_t *curved = parsed(HEADER "axes log2\n" RULE "0,2 4000,2 64000,8 extend 0,max");
    for (uint64_t ranks = 2; ranks <= RULES_MAX_RANKS; ranks += 1 + ranks / 50) {
        test_describe("%" PRIu64 " ranks", ranks);
        CHECK(covers(curved, 0, ranks));
        CHECK(covers(curved, 1000 * ranks * ranks, ranks));
        CHECK(!covers(curved, 1000 * ranks * ranks + 1, ranks));
    }
    rules_free(curved);

    rules_set_t *straight = parsed(HEADER RULE "0,2 4000,2 64000,8 extend 0,max");
    CHECK(covers(straight, 24000, 4));
    CHECK(!covers(straight, 24001, 4));
    rules_free(straight);
}
