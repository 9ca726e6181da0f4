/* Builds random nested datatypes from every constructor. */
#include "test/mpi/datatypes/random_type.h"

#include "test/mpi/datatypes/draw.h"

#define MAX_DEPTH 4
#define MAX_BLOCKS 600
#define MAX_MEMBERS 4
#define MAX_DIMENSIONS 3

/* Whatever changes the signature must be drawn from `signature`, whatever `layout` gave. */
typedef struct {
    test_random_t signature, layout;
    bool overlap, odd;
} builder_t;

MPI_Aint type_extent(MPI_Datatype type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

int type_size(MPI_Datatype type)
{
    int size;
    MPI_Type_size(type, &size);
    return size;
}

span_t type_span(MPI_Datatype type, MPI_Aint count)
{
    if (0 == count) {
        return (span_t){0, 0};
    }
    MPI_Aint lower, extent, last = (count - 1) * type_extent(type);
    MPI_Type_get_true_extent(type, &lower, &extent);
    return (span_t){lower + (last < 0 ? last : 0), lower + extent + (last > 0 ? last : 0)};
}

static int up_to(test_random_t *random, int most)
{
    return 1 + below(random, most < 1 ? 1 : most);
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

static MPI_Aint whole_words(const builder_t *builder, MPI_Aint bytes)
{
    return builder->odd ? bytes : bytes + (-bytes & 7);
}

/* None, odd and aligned gaps are equally likely, since each allows another word size. */
static MPI_Aint gap(builder_t *builder)
{
    static const int units[] = {0, 1, 2, 4, 8, 16};
    int unit = units[below(&builder->layout, 6)];
    return whole_words(builder, (MPI_Aint) unit * up_to(&builder->layout, 3));
}

static MPI_Datatype replace(MPI_Datatype old, MPI_Datatype new)
{
    MPI_Type_free(&old);
    return new;
}

static MPI_Datatype resize(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent)
{
    MPI_Datatype resized;
    MPI_Type_create_resized(type, lower, extent, &resized);
    return replace(type, resized);
}

/* Gives `type` a positive extent that keeps its repetitions apart, if it has none or by chance. */
static MPI_Datatype keep_apart(builder_t *builder, MPI_Datatype type)
{
    span_t span = type_span(type, 1);
    MPI_Aint extent = type_extent(type);
    bool regular = extent == type_size(type) && extent <= 8 && 0 == (extent & (extent - 1));
    if (extent >= span.high - span.low && (regular || extent == whole_words(builder, extent)) &&
        !one_in(&builder->layout, 5)) {
        return type;
    }
    MPI_Aint lower = span.low - gap(builder);
    return resize(type, lower, whole_words(builder, span.high - lower) + gap(builder));
}

/* Finds byte offsets, some negative and in any order, at which blocks do not overlap. */
static void place(builder_t *builder, int count, const int *lengths, const MPI_Datatype *types,
                  MPI_Aint *offsets)
{
    int order[MAX_BLOCKS];
    draw_order(&builder->layout, order, count);
    bool aligned = one_in(&builder->layout, 2) || !builder->odd;
    MPI_Aint next = one_in(&builder->layout, 3) ? -64 : 0;
    for (int i = 0; i < count; i++) {
        int block = order[i];
        span_t span = type_span(types[block], lengths[block]);
        offsets[block] = next + gap(builder) - span.low;
        if (aligned) {
            offsets[block] += -offsets[block] & 15;
        }
        next = offsets[block] + span.high;
    }
}

static MPI_Datatype build(builder_t *builder, int bytes, int depth);

/* No complex type: on the host, Open MPI 5.0 rounds their strides down to a multiple of their size.
 */
static MPI_Datatype build_element(builder_t *builder)
{
    const MPI_Datatype elements[] = {MPI_CHAR,   MPI_SHORT,  MPI_INT,      MPI_FLOAT,
                                     MPI_DOUBLE, MPI_DOUBLE, MPI_SHORT_INT};
    size_t choice = below(&builder->signature, COUNT_OF(elements) + 1);
    MPI_Datatype type;
    if (COUNT_OF(elements) == choice) {
        MPI_Type_contiguous(2, MPI_DOUBLE, &type);
    } else {
        MPI_Type_dup(elements[choice], &type);
    }
    return type;
}

/* Equal blocks at equal distances. */
static MPI_Datatype build_strided(builder_t *builder, MPI_Datatype child, int most)
{
    int length = one_in(&builder->signature, 2) ? 1 : up_to(&builder->signature, smaller(most, 9));
    int count = up_to(&builder->signature, most / length);
    int direction = one_in(&builder->layout, 3) ? -1 : 1;
    MPI_Datatype type;
    switch (below(&builder->layout, builder->overlap ? 5 : 4)) {
    case 0:
        MPI_Type_contiguous(count * length, child, &type);
        break;
    case 1:
        MPI_Type_vector(count, length, direction * (length + up_to(&builder->layout, 2) - 1), child,
                        &type);
        break;
    case 2:
        MPI_Type_create_hvector(
            count, length, direction * (length * type_extent(child) + gap(builder)), child, &type);
        break;
    case 3: {
        /* A transposition: columns whose extent is one element, so that they interleave. */
        MPI_Datatype column;
        MPI_Type_vector(length, 1, count, child, &column);
        column = resize(column, 0, type_extent(child));
        MPI_Type_contiguous(count, column, &type);
        MPI_Type_free(&column);
        break;
    }
    default:
        MPI_Type_vector(count, length, length / 2, child, &type);
    }
    return type;
}

/* Blocks anywhere, of one length or of several, some of them empty. */
static MPI_Datatype build_indexed(builder_t *builder, MPI_Datatype child, int most)
{
    int count = up_to(&builder->signature, smaller(most, MAX_BLOCKS));
    int longest = up_to(&builder->signature, most / count);
    bool equal = one_in(&builder->signature, 3);
    int lengths[MAX_BLOCKS] = {0}, order[MAX_BLOCKS], indices[MAX_BLOCKS];
    MPI_Datatype types[MAX_BLOCKS], type;
    for (int i = 0; i < count; i++) {
        lengths[i] = equal ? longest : below(&builder->signature, longest + 1);
        types[i] = child;
    }
    lengths[below(&builder->signature, count)] = longest;

    if (one_in(&builder->layout, 2)) {
        MPI_Aint offsets[MAX_BLOCKS];
        place(builder, count, lengths, types, offsets);
        if (equal) {
            MPI_Type_create_hindexed_block(count, longest, offsets, child, &type);
        } else {
            MPI_Type_create_hindexed(count, lengths, offsets, child, &type);
        }
        return type;
    }

    draw_order(&builder->layout, order, count);
    for (int i = 0, next = -below(&builder->layout, 3); i < count; i++) {
        indices[order[i]] = next;
        next += lengths[order[i]] + below(&builder->layout, 2);
    }
    if (equal) {
        MPI_Type_create_indexed_block(count, longest, indices, child, &type);
    } else {
        MPI_Type_indexed(count, lengths, indices, child, &type);
    }
    return type;
}

static int draw_storage_order(builder_t *builder)
{
    return one_in(&builder->layout, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
}

static MPI_Datatype build_subarray(builder_t *builder, MPI_Datatype child, int most)
{
    int dimensions = up_to(&builder->signature, MAX_DIMENSIONS);
    int sizes[MAX_DIMENSIONS], parts[MAX_DIMENSIONS], starts[MAX_DIMENSIONS];
    for (int i = 0; i < dimensions; i++) {
        parts[i] = up_to(&builder->signature, i + 1 < dimensions ? smaller(most, 24) : most);
        most /= parts[i];
        int spare = below(&builder->layout, smaller(parts[i], 3) + 1);
        sizes[i] = parts[i] + spare;
        starts[i] = below(&builder->layout, spare + 1);
    }
    MPI_Datatype type;
    MPI_Type_create_subarray(dimensions, sizes, parts, starts, draw_storage_order(builder), child,
                             &type);
    return type;
}

static MPI_Datatype build_darray(builder_t *builder, MPI_Datatype child, int most)
{
    static const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int sizes[2], distributions[2], blocks[2], grid[2];
    for (int i = 0; i < 2; i++) {
        distributions[i] = kinds[below(&builder->signature, 3)];
        grid[i] = MPI_DISTRIBUTE_NONE == distributions[i] ? 1 : 2;
        int own = up_to(&builder->signature, 0 == i ? smaller(most, 24) : most);
        most /= own;
        sizes[i] = own * grid[i];
        blocks[i] = MPI_DISTRIBUTE_CYCLIC == distributions[i]
                        ? up_to(&builder->signature, smaller(own, 3))
                        : MPI_DISTRIBUTE_DFLT_DARG;
    }
    int ranks = grid[0] * grid[1], rank = below(&builder->signature, ranks);
    MPI_Datatype type;
    MPI_Type_create_darray(ranks, rank, 2, sizes, distributions, blocks, grid,
                           draw_storage_order(builder), child, &type);
    return type;
}

static MPI_Datatype build_struct(builder_t *builder, int bytes, int depth)
{
    int count = up_to(&builder->signature, MAX_MEMBERS), lengths[MAX_MEMBERS] = {0};
    int never_empty = below(&builder->signature, count);
    MPI_Aint offsets[MAX_MEMBERS];
    MPI_Datatype members[MAX_MEMBERS], type;
    for (int i = 0; i < count; i++) {
        lengths[i] = below(&builder->signature, 3) + (i == never_empty);
        members[i] = build(builder, bytes / count / (lengths[i] ? lengths[i] : 1), depth - 1);
    }
    place(builder, count, lengths, members, offsets);
    MPI_Type_create_struct(count, lengths, offsets, members, &type);
    for (int i = 0; i < count; i++) {
        MPI_Type_free(&members[i]);
    }
    return type;
}

static MPI_Datatype build(builder_t *builder, int bytes, int depth)
{
    static MPI_Datatype (*const repeaters[])(builder_t *, MPI_Datatype, int) = {
        build_strided, build_strided, build_indexed, build_subarray, build_darray};
    if (0 == depth || bytes < 8) {
        return keep_apart(builder, build_element(builder));
    }
    if (one_in(&builder->signature, 4)) {
        return keep_apart(builder, build_struct(builder, bytes, depth));
    }
    MPI_Datatype child = build(builder, bytes >> up_to(&builder->signature, 8), depth - 1);
    MPI_Datatype type =
        repeaters[below(&builder->signature, 5)](builder, child, bytes / type_size(child));
    return keep_apart(builder, replace(child, type));
}

MPI_Datatype random_type(recipe_t recipe)
{
    builder_t builder = {{recipe.signature}, {recipe.layout}, recipe.overlap, recipe.odd};
    MPI_Datatype type = build(&builder, recipe.bytes, up_to(&builder.signature, MAX_DEPTH));
    if (recipe.backward && one_in(&builder.layout, 6)) {
        type = resize(type, 0, -type_extent(type));
    }
    MPI_Type_commit(&type);
    return type;
}
