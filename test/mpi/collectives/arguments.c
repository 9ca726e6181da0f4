/* Turns a trial's choices into arguments that agree on all ranks. */
#include "test/mpi/collectives/arguments.h"

/* Each rank derives what it needs of the others' arguments from the seed. */
enum {
    FOR_ROOT,
    FOR_SIGNATURE,
    FOR_COUNT,
    FOR_LAYOUT,
    FOR_SPLIT
};

static void choose_role(trial_t *trial)
{
    const team_t *team = trial->team;
    const choices_t *choices = &trial->choices;
    test_random_t random = derive(choices->seed, FOR_ROOT, 0);
    int root = choices->irregular ? below(&random, team->members) : 0;
    bool is_root = root == team->member, takes_part = true;

    trial->call.root = root;
    if (INTER == team->shape) {
        bool root_in_second = root >= team->second_group;
        takes_part = root_in_second != (team->member >= team->second_group);
        trial->call.root = takes_part ? root - root_in_second * team->second_group
                           : is_root  ? MPI_ROOT
                                      : MPI_PROC_NULL;
    }

    trial->sends = trial->receives = true;
    trial->in_place = choices->in_place;
    if (BCAST == choices->collective) {
        trial->sends = trial->in_place = false;
        trial->receives = is_root || takes_part;
    } else if (NO_ROOT != signatures[choices->collective].root) {
        bool to_root = TO_ROOT == signatures[choices->collective].root;
        trial->sends = to_root ? takes_part : is_root;
        trial->receives = to_root ? is_root : takes_part;
        trial->in_place &= is_root;
    }
    if (trial->in_place) {
        bool scatters = FROM_ROOT == signatures[choices->collective].root;
        *(scatters ? &trial->receives : &trial->sends) = false;
    }
}

/* Blocks with one key have one count; in the w forms they have one signature too. */
static int block_key(const trial_t *trial, int from, int to)
{
    switch (signatures[trial->choices.collective].counts) {
    case COUNT_BY_SENDER:
        return from;
    case COUNT_BY_RECEIVER:
        return to;
    case COUNT_BY_PAIR:
        return trial->in_place && from > to ? to * 8 + from : from * 8 + to;
    default:
        return 0;
    }
}

/* coll/tuned's ring allreduce overruns its buffer unless the data starts at offset 0. */
static MPI_Datatype start_at_zero(MPI_Datatype type)
{
    MPI_Datatype shifted;
    MPI_Type_create_hindexed_block(1, 1, &(MPI_Aint){-type_span(type, 1).low}, type, &shifted);
    MPI_Type_free(&type);
    MPI_Type_commit(&shifted);
    return shifted;
}

static MPI_Datatype choose_type(trial_t *trial, int key, uint64_t layout)
{
    const choices_t *choices = &trial->choices;
    if (!choices->random_types) {
        return choices->type ? choices->type : choices->element->type;
    }
    test_random_t random = derive(choices->seed, FOR_SIGNATURE, key);
    recipe_t recipe = {.bytes = (int) test_random_size(&random, choices->bytes), .layout = layout};
    recipe.signature = test_random_next(&random);
    MPI_Datatype type = random_type(recipe);
    return trial->own_types[trial->own_type_count++] =
               choices->collective < REDUCTIONS ? start_at_zero(type) : type;
}

static int choose_count(const trial_t *trial, int key, MPI_Datatype type)
{
    const choices_t *choices = &trial->choices;
    int count = (int) ((choices->bytes + type_size(type) - 1) / type_size(type));
    if (!choices->irregular || SAME_COUNT == signatures[choices->collective].counts) {
        return count;
    }
    test_random_t random = derive(choices->seed, FOR_COUNT, key);
    return one_in(&random, 4) ? 0 : below(&random, count + 1);
}

static span_t join(span_t a, span_t b)
{
    return (span_t){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

/* Puts the blocks of a v or w form in any order, with gaps, some before the buffer's address. */
static span_t place_blocks(const trial_t *trial, layout_t *side, int blocks, test_random_t *random)
{
    const bool in_bytes = signatures[trial->choices.collective].type_each;
    const bool irregular = trial->choices.irregular;
    int order[MAX_RANKS], next = irregular && one_in(random, 4) ? -3 : 0;
    span_t whole = {0, 0};
    draw_order(random, order, blocks);
    for (int i = 0; i < blocks; i++) {
        int block = order[i];
        span_t span = type_span(side->types[block], side->counts[block]);
        next += irregular ? below(random, 3) : 0;
        side->displacements[block] = next - (in_bytes ? (int) span.low : 0);
        if (in_bytes && 1 == trial->team->members && ALLTOALLW == trial->choices.collective) {
            side->displacements[block] = 0; /* coll/self multiplies it by the extent. */
        }
        next += in_bytes ? (int) (span.high - span.low) : side->counts[block];

        MPI_Aint offset = side->displacements[block] * (in_bytes ? 1 : type_extent(side->type));
        whole = join(whole, (span_t){offset + span.low, offset + span.high});
    }
    return whole;
}

static span_t choose_side(trial_t *trial, bool sending)
{
    const team_t *team = trial->team;
    const signature_t *signature = &signatures[trial->choices.collective];
    const int me = team->member;
    layout_t *side = sending ? &trial->call.send : &trial->call.receive;
    test_random_t random = derive(trial->choices.seed, FOR_LAYOUT, 2 * me + sending);

    side->type = choose_type(trial, 0, test_random_next(&random));
    side->count = choose_count(trial, block_key(trial, me, me), side->type);
    if (!(sending ? signature->send_each : signature->receive_each)) {
        return type_span(side->type, side->count);
    }

    const peers_t *peers = trial->choices.collective < FIRST_NEIGHBOR ? &team->peers
                           : sending                                  ? &team->destinations
                                                                      : &team->sources;
    if (SAME_COUNT == signature->counts) {
        return type_span(side->type, (MPI_Aint) side->count * peers->count);
    }
    for (int i = 0; i < peers->count; i++) {
        int peer = peers->member[i];
        int key = sending ? block_key(trial, me, peer) : block_key(trial, peer, me);
        side->types[i] =
            signature->type_each ? choose_type(trial, key, test_random_next(&random)) : side->type;
        side->counts[i] = choose_count(trial, key, side->types[i]);
    }
    return place_blocks(trial, side, peers->count, &random);
}

static void split_among_group(trial_t *trial, int total)
{
    const team_t *team = trial->team;
    test_random_t random = derive(trial->choices.seed, FOR_SPLIT, 0);
    int *counts = trial->call.receive.counts, order[MAX_RANKS];
    draw_order(&random, order, team->size);
    for (int i = 0; i < team->size; i++) {
        int waiting = team->size - i, share = total / waiting;
        if (trial->choices.irregular && waiting > 1) {
            share = one_in(&random, 4) ? 0 : below(&random, total + 1);
        }
        counts[order[i]] = share;
        total -= share;
    }
}

static void choose_reduction(trial_t *trial, span_t *send, span_t *receive)
{
    const team_t *team = trial->team;
    layout_t *side = &trial->call.receive;
    side->type = choose_type(trial, 0, trial->choices.seed);
    side->count =
        (int) ((trial->choices.bytes + type_size(side->type) - 1) / type_size(side->type));

    if (REDUCE_SCATTER_BLOCK == trial->choices.collective && INTER == team->shape) {
        side->count *= team->peers.count; /* Both groups' inputs must be equally long. */
    }
    trial->input_count = trial->output_count = side->count;
    if (REDUCE_SCATTER_BLOCK == trial->choices.collective) {
        trial->input_count *= team->size;
    } else if (REDUCE_SCATTER == trial->choices.collective) {
        trial->input_count *= team->members;
        split_among_group(trial, trial->input_count);
        trial->output_count = side->counts[team->rank];
    }
    *send = type_span(side->type, trial->input_count);
    *receive = trial->in_place ? *send : type_span(side->type, trial->output_count);

    span_t rest = type_span(side->type, trial->input_count - trial->output_count);
    MPI_Aint offset = trial->output_count * type_extent(side->type);
    trial->left_over = (span_t){offset + rest.low, offset + rest.high};
}

void arguments_choose(trial_t *trial, span_t *send, span_t *receive)
{
    const choices_t *choices = &trial->choices;
    /* What is not significant on a rank stays null, as it does in many programs. */
    const layout_t ignored = {.type = MPI_DATATYPE_NULL};
    trial->call = (call_t){.collective = choices->collective,
                           .form = choices->form,
                           .wide = choices->wide,
                           .comm = trial->team->comm,
                           .op = operation_open(choices->operation),
                           .send = ignored,
                           .receive = ignored};
    *send = *receive = (span_t){0, 0};
    choose_role(trial);
    if (choices->collective < REDUCTIONS) {
        choose_reduction(trial, send, receive);
        return;
    }
    if (trial->sends) {
        *send = choose_side(trial, true);
    }
    if (trial->receives || BCAST == choices->collective) {
        *receive = choose_side(trial, false);
    }
}
