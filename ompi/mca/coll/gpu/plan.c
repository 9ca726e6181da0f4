/* Cuts a large reduction into chunks and parts. */
#include "ompi/mca/coll/gpu/plan.h"

#include "ompi/mca/coll/gpu/module.h"

/* Keeps the parts of an aligned buffer aligned, for the kernel's wide loads. */
#define GRAIN_BYTES 256

/* Across nodes it takes several chunks to overlap the copies with the network. */
#define OVERLAP_CHUNKS 4
#define OVERLAP_LEAST_BYTES ((size_t) 1 << 20)

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t most(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b; // NOLINT(clang-analyzer-core.DivideZero): plans are never empty
}

static size_t round_down(const coll_plan_t *plan, size_t count)
{
    return most(count / plan->grain, 1) * plan->grain;
}

static size_t share(const coll_plan_t *plan, size_t count, int owners)
{
    return divide_up(divide_up(count, owners), plan->grain) * plan->grain;
}

/* The piece of `range` with this index, if all have `length` elements until it ends. */
static coll_range_t piece(coll_range_t range, size_t length, size_t index)
{
    const size_t skipped = least(index * length, range.count);
    return (coll_range_t){range.first + skipped, least(length, range.count - skipped)};
}

static coll_range_t block_of(const coll_plan_t *plan, int rank)
{
    return (coll_range_t){plan->starts[rank], plan->starts[rank + 1] - plan->starts[rank]};
}

/* Returns the longest block's length. */
static size_t find_blocks(coll_plan_t *plan, const coll_side_t *side)
{
    size_t longest = 0;
    plan->starts = coll_allocate(plan->size + 1, sizeof(size_t));
    for (int rank = 0; rank < plan->size; rank++) {
        size_t count = side->counts ? COLL_COUNT_AT(side->counts, rank) : (size_t) side->count;
        plan->starts[rank + 1] = plan->starts[rank] + count;
        longest = most(longest, count);
    }
    return longest;
}

/* Grouping by node reorders the ranks, and a scan needs every prefix. */
static void choose_levels(coll_plan_t *plan, ompi_op_t *op)
{
    const coll_layout_t *layout = plan->layout;
    if (1 == layout->nodes || 1 == layout->most || coll_plan_scans(plan) ||
        !ompi_op_is_commute(op)) {
        plan->levels = 1;
        plan->level[0] =
            (coll_level_t){.members = plan->size, .owners = plan->size, .own = plan->rank};
        return;
    }
    const coll_seat_t seat = layout->seats[plan->rank];
    plan->levels = 2;
    plan->level[0] = (coll_level_t){.ranks = layout->neighbours,
                                    .members = layout->neighbour_count,
                                    .owners = layout->fewest,
                                    .own = seat.place};
    plan->level[1] = (coll_level_t){.ranks = layout->lane,
                                    .members = seat.place < layout->fewest ? layout->nodes : 0,
                                    .owners = layout->nodes,
                                    .own = seat.node};
}

static size_t chunk_bytes(const coll_plan_t *plan, size_t total_bytes)
{
    const coll_layout_t *layout = plan->layout;
    size_t bytes = coll_chunk_bytes();
    if (2 == plan->levels) {
        /* On the fullest node an owner holds more than one chunk's worth. */
        bytes /= divide_up(layout->most, layout->fewest);
    }
    if (layout->nodes > 1) {
        bytes = least(bytes, most(total_bytes / OVERLAP_CHUNKS, OVERLAP_LEAST_BYTES));
    }
    return bytes;
}

void coll_plan_init(coll_plan_t *plan, const coll_call_t *call, const coll_layout_t *layout,
                    size_t count)
{
    const size_t size = call->receive.type->super.size;
    *plan = (coll_plan_t){.kind = call->kind,
                          .rank = ompi_comm_rank(call->comm),
                          .size = ompi_comm_size(call->comm),
                          .root = call->root,
                          .layout = layout,
                          .count = count,
                          .grain = most(GRAIN_BYTES / size, 1)};
    choose_levels(plan, call->op);
    const bool scatters =
        COLL_REDUCE_SCATTER == call->kind || COLL_REDUCE_SCATTER_BLOCK == call->kind;
    const size_t longest = scatters ? find_blocks(plan, &call->receive) : 0;
    const size_t chunk = chunk_bytes(plan, count * size) / size;

    plan->by_block = scatters && 1 == plan->levels;
    if (plan->by_block) {
        plan->step = least(round_down(plan, chunk / plan->size), longest);
        plan->chunks = divide_up(longest, plan->step);
        plan->level[0].capacity = plan->step;
        return;
    }
    plan->step = least(round_down(plan, chunk), count);
    plan->chunks = divide_up(count, plan->step);
    size_t capacity = plan->step;
    for (int level = 0; level < plan->levels; level++) {
        plan->level[level].capacity = capacity = share(plan, capacity, plan->level[level].owners);
    }
}

void coll_plan_free(coll_plan_t *plan)
{
    free(plan->starts);
}

/* The part of a member that is no owner is empty. */
static coll_range_t split(const coll_plan_t *plan, coll_range_t range, int level, int member)
{
    return piece(range, share(plan, range.count, plan->level[level].owners), member);
}

static coll_range_t first_part(const coll_plan_t *plan, size_t chunk, int member)
{
    if (plan->by_block) {
        return piece(block_of(plan, member), plan->step, chunk);
    }
    return split(plan, piece((coll_range_t){0, plan->count}, plan->step, chunk), 0, member);
}

coll_range_t coll_plan_part(const coll_plan_t *plan, size_t chunk, int level, int member)
{
    if (0 == level) {
        return first_part(plan, chunk, member);
    }
    return split(plan, first_part(plan, chunk, plan->level[0].own), 1, member);
}

coll_range_t coll_plan_result(const coll_plan_t *plan, size_t chunk, int rank)
{
    if (1 == plan->levels) {
        return first_part(plan, chunk, rank);
    }
    const coll_seat_t seat = plan->layout->seats[rank];
    return split(plan, first_part(plan, chunk, seat.place), 1, seat.node);
}

coll_range_t coll_plan_wanted(const coll_plan_t *plan, int rank, coll_range_t range)
{
    if ((COLL_REDUCE == plan->kind && rank != plan->root) ||
        (COLL_EXSCAN == plan->kind && 0 == rank)) {
        return (coll_range_t){range.first, 0};
    }
    if (NULL == plan->starts) {
        return range;
    }
    const size_t first = most(range.first, plan->starts[rank]);
    const size_t end = least(range.first + range.count, plan->starts[rank + 1]);
    return (coll_range_t){first, most(end, first) - first};
}

size_t coll_plan_output_start(const coll_plan_t *plan)
{
    return NULL == plan->starts ? 0 : plan->starts[plan->rank];
}
