/* Polygons over bytes by ranks, and the byte intervals that they cover at one rank count. */
#ifndef OMPI_CUDA_RULES_POLYGON_H
#define OMPI_CUDA_RULES_POLYGON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These two limits keep every product in polygon.c within 128 bits. */
#define RULES_MAX_BYTES (UINT64_C(1) << 50)
#define RULES_MAX_RANKS (UINT64_C(1) << 20)
#define RULES_MAX_VERTICES 64
#define RULES_MAX_SLICE (2 * RULES_MAX_VERTICES)

__extension__ typedef __int128 rules_wide_t;

/** In lowest terms, with a positive denominator. Only `extend` makes one that is not whole. */
typedef struct {
    rules_wide_t numerator;
    rules_wide_t denominator;
} rules_fraction_t;

typedef struct {
    rules_fraction_t bytes;
    rules_fraction_t ranks;
    bool extended;
} rules_vertex_t;

typedef struct {
    uint64_t bytes;
    uint64_t ranks;
} rules_point_t;

/** Both ends are included. */
typedef struct {
    uint64_t first;
    uint64_t last;
} rules_range_t;

typedef struct {
    bool logarithmic;
    size_t count;
    rules_vertex_t vertices[RULES_MAX_VERTICES];
} rules_polygon_t;

/** Appends a vertex. The caller checks that there is room. */
void rules_polygon_add(rules_polygon_t *polygon, rules_point_t point);

void rules_polygon_rectangle(rules_polygon_t *polygon, rules_range_t bytes, rules_range_t ranks);

/** Places the vertices marked `extended`. False if one lacks two distinct points to follow. */
bool rules_polygon_extend(rules_polygon_t *polygon, rules_point_t limit);

/** Writes the sizes that are inside at `ranks`, ascending and apart. Returns how many ranges. */
size_t rules_polygon_slice(const rules_polygon_t *polygon, uint64_t ranks,
                           rules_range_t slice[RULES_MAX_SLICE]);

/** No smaller size is inside, at any rank count. */
uint64_t rules_polygon_smallest_size(const rules_polygon_t *polygon);

long double rules_fraction_value(rules_fraction_t fraction);

#endif
