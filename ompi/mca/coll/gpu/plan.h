/*
 * Who folds which elements of a large reduction, and who wants the results. Pure arithmetic, on
 * which all ranks agree.
 *
 * The input is cut into chunks. A chunk is folded in one level, by all ranks, or in two: within
 * each node, then along each lane, which is the ranks that have the same place on their nodes. At
 * each level every owner folds its own part of the data of all members.
 */
#ifndef COLL_GPU_PLAN_H
#define COLL_GPU_PLAN_H

#include "ompi/mca/coll/gpu/call.h"
#include "ompi/mca/coll/gpu/layout.h"

#define COLL_MAX_LEVELS 2

/** Elements of the input. */
typedef struct {
    size_t first, count;
} coll_range_t;

typedef struct {
    const int *ranks; /**< NULL for the whole communicator */
    int members;      /**< 0 if this rank has no part in the level */
    int owners;       /**< the first members */
    int own;          /**< this rank's number among the members */
    size_t capacity;  /**< no part has more elements */
} coll_level_t;

typedef struct {
    coll_kind_t kind;
    int rank, size, root;
    const coll_layout_t *layout;
    size_t count;
    size_t *starts; /**< reduce-scatter: where each rank's block begins, and the last one ends */
    bool by_block;  /**< each rank folds its own block, of which a chunk is `step` elements */
    size_t step, chunks;
    size_t grain; /**< parts start at multiples of it */
    int levels;
    coll_level_t level[COLL_MAX_LEVELS];
} coll_plan_t;

void coll_plan_init(coll_plan_t *plan, const coll_call_t *call, const coll_layout_t *layout,
                    size_t count);
void coll_plan_free(coll_plan_t *plan);

/** What `member` of this rank's group at `level` folds. */
coll_range_t coll_plan_part(const coll_plan_t *plan, size_t chunk, int level, int member);

/** What `rank` folds at the last level. */
coll_range_t coll_plan_result(const coll_plan_t *plan, size_t chunk, int rank);

/** The elements of `range` that belong in the output of `rank`. */
coll_range_t coll_plan_wanted(const coll_plan_t *plan, int rank, coll_range_t range);

/** The element with which this rank's output begins. */
size_t coll_plan_output_start(const coll_plan_t *plan);

static inline bool coll_plan_scans(const coll_plan_t *plan)
{
    return COLL_SCAN == plan->kind || COLL_EXSCAN == plan->kind;
}

static inline int coll_level_rank(const coll_level_t *level, int member)
{
    return NULL == level->ranks ? member : level->ranks[member];
}

#endif
