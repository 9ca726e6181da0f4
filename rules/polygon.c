/* Polygon geometry: exact fractions on linear axes, long double on logarithmic ones. */
#include "polygon.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Above the relative rounding error of a point computed on logarithmic axes. */
#define LOG_TOLERANCE 0x1p-56L
_Static_assert(LDBL_MANT_DIG >= 64, "LOG_TOLERANCE needs an extended long double");

static rules_fraction_t whole(rules_wide_t value)
{
    return (rules_fraction_t){value, 1};
}

static rules_fraction_t lowest_terms(rules_wide_t numerator, rules_wide_t denominator)
{
    rules_wide_t divisor = denominator;
    for (rules_wide_t rest = numerator; 0 != rest;) {
        rules_wide_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return (rules_fraction_t){numerator / divisor, denominator / divisor};
}

long double rules_fraction_value(rules_fraction_t fraction)
{
    return (long double) fraction.numerator / (long double) fraction.denominator;
}

static int sign(rules_wide_t value)
{
    return (value > 0) - (value < 0);
}

static int compare_to_whole(rules_fraction_t fraction, uint64_t value)
{
    return sign(fraction.numerator - fraction.denominator * value);
}

/* By continued fractions, because cross products would need 256 bits. `b` is not negative. */
static int compare(rules_fraction_t a, rules_fraction_t b)
{
    if (a.numerator < 0) {
        return -1;
    }
    for (;;) {
        int order = sign(a.numerator / a.denominator - b.numerator / b.denominator);
        rules_wide_t a_rest = a.numerator % a.denominator;
        rules_wide_t b_rest = b.numerator % b.denominator;
        if (0 != order || 0 == a_rest || 0 == b_rest) {
            return 0 != order ? order : sign(a_rest - b_rest);
        }
        rules_fraction_t flipped_a = {a.denominator, a_rest};
        a = (rules_fraction_t){b.denominator, b_rest};
        b = flipped_a;
    }
}

/* (value - from) / (to - from). The denominator is 0 if the two are equal. */
static rules_fraction_t progress(rules_fraction_t from, rules_fraction_t to, rules_wide_t value)
{
    rules_wide_t gone = (value * from.denominator - from.numerator) * to.denominator;
    rules_wide_t span = to.numerator * from.denominator - from.numerator * to.denominator;
    return span < 0 ? (rules_fraction_t){-gone, -span} : (rules_fraction_t){gone, span};
}

/* log(to / from), accurate also when the two are close. */
static long double log_ratio(long double from, long double to)
{
    return to >= from ? log1pl((to - from) / from) : -log1pl((from - to) / to);
}

static long double snap_to_whole(long double value)
{
    long double nearest = roundl(value);
    return fabsl(value - nearest) <= value * LOG_TOLERANCE ? nearest : value;
}

void rules_polygon_add(rules_polygon_t *polygon, rules_point_t point)
{
    if (polygon->logarithmic) {
        point.bytes += 0 == point.bytes;
        point.ranks += 0 == point.ranks;
    }
    polygon->vertices[polygon->count++] =
        (rules_vertex_t){.bytes = whole(point.bytes), .ranks = whole(point.ranks)};
}

void rules_polygon_rectangle(rules_polygon_t *polygon, rules_range_t bytes, rules_range_t ranks)
{
    *polygon = (rules_polygon_t){.logarithmic = false};
    rules_polygon_add(polygon, (rules_point_t){bytes.first, ranks.first});
    rules_polygon_add(polygon, (rules_point_t){bytes.last, ranks.first});
    rules_polygon_add(polygon, (rules_point_t){bytes.last, ranks.last});
    rules_polygon_add(polygon, (rules_point_t){bytes.first, ranks.last});
}

/* One coordinate of a ray that starts at `from`, passes `to` and heads for a side of the box. */
typedef struct {
    rules_wide_t from;
    rules_wide_t to;
    rules_wide_t side;
} course_t;

static course_t course(rules_fraction_t from, rules_fraction_t to, uint64_t limit, bool logarithmic)
{
    uint64_t low_side = logarithmic ? 1 : 0;
    return (course_t){from.numerator, to.numerator,
                      to.numerator > from.numerator ? limit : low_side};
}

static rules_fraction_t steps_to_side(course_t c)
{
    return progress(whole(c.from), whole(c.to), c.side);
}

static long double log_steps_to_side(course_t c)
{
    return log_ratio((long double) c.from, (long double) c.side) /
           log_ratio((long double) c.from, (long double) c.to);
}

static bool arrives_first(course_t a, course_t b, bool logarithmic)
{
    if (a.from == a.to || b.from == b.to) {
        return b.from == b.to;
    }
    return logarithmic ? log_steps_to_side(a) <= log_steps_to_side(b)
                       : compare(steps_to_side(a), steps_to_side(b)) <= 0;
}

/* Where `c` is when `leader` arrives. */
static rules_fraction_t on_arrival(course_t c, course_t leader, bool logarithmic)
{
    if (logarithmic) {
        const rules_wide_t scale = (rules_wide_t) 1 << 64;
        long double step = log_ratio((long double) c.from, (long double) c.to);
        long double value = (long double) c.from * expl(step * log_steps_to_side(leader));
        return lowest_terms((rules_wide_t) (snap_to_whole(value) * (long double) scale), scale);
    }
    rules_fraction_t steps = steps_to_side(leader);
    return lowest_terms(c.from * steps.denominator + (c.to - c.from) * steps.numerator,
                        steps.denominator);
}

bool rules_polygon_extend(rules_polygon_t *polygon, rules_point_t limit)
{
    const bool logarithmic = polygon->logarithmic;
    for (size_t i = 0; i < polygon->count; i++) {
        rules_vertex_t *vertex = &polygon->vertices[i];
        if (!vertex->extended) {
            continue;
        }
        if (1 == i || polygon->count < 3) {
            return false;
        }
        const rules_vertex_t *from = 0 == i ? vertex + 2 : vertex - 2;
        const rules_vertex_t *to = 0 == i ? vertex + 1 : vertex - 1;
        if (from->extended || to->extended) {
            return false;
        }
        course_t bytes = course(from->bytes, to->bytes, limit.bytes, logarithmic);
        course_t ranks = course(from->ranks, to->ranks, limit.ranks, logarithmic);
        if (bytes.from == bytes.to && ranks.from == ranks.to) {
            return false;
        }
        if (arrives_first(bytes, ranks, logarithmic)) {
            vertex->bytes = whole(bytes.side);
            vertex->ranks = on_arrival(ranks, bytes, logarithmic);
        } else {
            vertex->bytes = on_arrival(bytes, ranks, logarithmic);
            vertex->ranks = whole(ranks.side);
        }
    }
    return true;
}

/*
 * A position among the whole sizes: 2n is exactly n, and 2n + 1 is somewhere between n and n + 1.
 * That is all that a decision needs to know about a fraction.
 */
typedef uint64_t position_t;

static position_t position_of(rules_fraction_t bytes)
{
    return 2 * (uint64_t) (bytes.numerator / bytes.denominator) + (1 != bytes.denominator);
}

static position_t linear_crossing(const rules_vertex_t *a, const rules_vertex_t *b, uint64_t ranks)
{
    rules_fraction_t along = progress(a->ranks, b->ranks, ranks);
    if (0 == progress(a->bytes, b->bytes, 0).denominator) {
        return position_of(a->bytes);
    }
    long double from = rules_fraction_value(a->bytes);
    long double span = rules_fraction_value(b->bytes) - from;

    /* The estimate is off by far less than a half, so one exact comparison settles it. */
    uint64_t nearest = (uint64_t) llroundl(from + span * rules_fraction_value(along));
    int order = compare(progress(a->bytes, b->bytes, nearest), along);
    bool ascending = compare(a->bytes, b->bytes) < 0;
    return 0 == order ? 2 * nearest : (order < 0) == ascending ? 2 * nearest + 1 : 2 * nearest - 1;
}

static position_t log_crossing(const rules_vertex_t *a, const rules_vertex_t *b, uint64_t ranks)
{
    long double from_bytes = rules_fraction_value(a->bytes);
    long double from_ranks = rules_fraction_value(a->ranks);
    long double along = log_ratio(from_ranks, (long double) ranks) /
                        log_ratio(from_ranks, rules_fraction_value(b->ranks));
    long double bytes = snap_to_whole(
        from_bytes * expl(along * log_ratio(from_bytes, rules_fraction_value(b->bytes))));
    return 2 * (uint64_t) bytes + (bytes != floorl(bytes));
}

/* Where the edge from vertex `i` to the next meets a rank count that it spans. */
static position_t crossing(const rules_polygon_t *polygon, size_t i, uint64_t ranks)
{
    const rules_vertex_t *a = &polygon->vertices[i];
    const rules_vertex_t *b = &polygon->vertices[(i + 1) % polygon->count];
    if (!polygon->logarithmic) {
        return linear_crossing(a, b, ranks);
    }
    /* An extended vertex is rounded here, so follow the two points that define its edge. */
    if (0 == i && a->extended) {
        return log_crossing(b, b + 1, ranks);
    }
    if (b == a + 1 && b->extended) {
        return log_crossing(a - 1, a, ranks);
    }
    return log_crossing(a, b, ranks);
}

static size_t add_between(rules_range_t *slice, size_t count, position_t a, position_t b)
{
    rules_range_t range = {((a < b ? a : b) + 1) / 2, (a < b ? b : a) / 2};
    if (range.first <= range.last) {
        slice[count++] = range;
    }
    return count;
}

/* Orders positions, and ranges by their start. */
static int by_first_number(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *) a;
    uint64_t right = *(const uint64_t *) b;
    return (left > right) - (left < right);
}

static size_t merge(rules_range_t *slice, size_t count)
{
    qsort(slice, count, sizeof *slice, by_first_number);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (0 == kept || slice[i].first > slice[kept - 1].last + 1) {
            slice[kept++] = slice[i];
        } else if (slice[i].last > slice[kept - 1].last) {
            slice[kept - 1].last = slice[i].last;
        }
    }
    return kept;
}

size_t rules_polygon_slice(const rules_polygon_t *polygon, uint64_t ranks,
                           rules_range_t slice[RULES_MAX_SLICE])
{
    position_t crossings[RULES_MAX_VERTICES];
    size_t crossing_count = 0;
    size_t count = 0;

    /* The outline first: parity alone misses level edges and the tips of corners. */
    for (size_t i = 0; i < polygon->count; i++) {
        const rules_vertex_t *a = &polygon->vertices[i];
        const rules_vertex_t *b = &polygon->vertices[(i + 1) % polygon->count];
        int a_side = compare_to_whole(a->ranks, ranks);
        int b_side = compare_to_whole(b->ranks, ranks);
        if (0 == a_side && 0 == b_side) {
            count = add_between(slice, count, position_of(a->bytes), position_of(b->bytes));
        } else if (a_side != b_side) {
            position_t at = crossing(polygon, i, ranks);
            count = add_between(slice, count, at, at);
            if ((a_side > 0) != (b_side > 0)) {
                crossings[crossing_count++] = at;
            }
        }
    }

    qsort(crossings, crossing_count, sizeof *crossings, by_first_number);
    for (size_t i = 0; i + 1 < crossing_count; i += 2) {
        count = add_between(slice, count, crossings[i], crossings[i + 1]);
    }
    count = merge(slice, count);
    if (polygon->logarithmic && count > 0 && 1 == slice[0].first) {
        slice[0].first = 0;
    }
    return count;
}

uint64_t rules_polygon_smallest_size(const rules_polygon_t *polygon)
{
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < polygon->count; i++) {
        uint64_t bytes = position_of(polygon->vertices[i].bytes) / 2;
        smallest = bytes < smallest ? bytes : smallest;
    }
    return polygon->logarithmic && smallest <= 1 ? 0 : smallest;
}
