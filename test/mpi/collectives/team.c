/* Builds communicators of every shape. */
#include "test/mpi/collectives/team.h"

static void add_peer(peers_t *peers, int member)
{
    peers->member[peers->count++] = MPI_PROC_NULL == member ? MAX_RANKS : member;
}

static MPI_Comm make_inter(team_t *team, test_random_t *random)
{
    MPI_Comm local, inter;
    team->second_group = 1 + below(random, team->members - 1);
    bool second = team->member >= team->second_group;
    MPI_Comm_split(team->comm, second, 0, &local);
    MPI_Intercomm_create(local, 0, team->comm, second ? 0 : team->second_group, 0, &inter);
    MPI_Comm_free(&local);
    return inter;
}

static MPI_Comm make_cartesian(team_t *team, test_random_t *random)
{
    MPI_Comm line;
    int left, right;
    /* Where both neighbours are one rank, Open MPI's forms disagree on which block is whose. */
    int periodic = team->members > 2 && one_in(random, 2);
    MPI_Cart_create(team->comm, 1, &team->members, &periodic, false, &line);
    MPI_Cart_shift(line, 0, 1, &left, &right);
    add_peer(&team->sources, left);
    add_peer(&team->sources, right);
    team->destinations = team->sources;
    return line;
}

static MPI_Comm make_graph(team_t *team, test_random_t *random)
{
    static const int weights[MAX_RANKS];
    MPI_Comm graph;
    for (int from = 0; from < team->members; from++) {
        for (int to = 0; to < team->members; to++) {
            bool edge = one_in(random, 2);
            if (edge && to == team->member) {
                add_peer(&team->sources, from);
            }
            if (edge && from == team->member) {
                add_peer(&team->destinations, to);
            }
        }
    }
    MPI_Dist_graph_create_adjacent(team->comm, team->sources.count, team->sources.member, weights,
                                   team->destinations.count, team->destinations.member, weights,
                                   MPI_INFO_NULL, false, &graph);
    return graph;
}

static MPI_Comm without_our_collectives(MPI_Comm comm)
{
    MPI_Info info;
    MPI_Comm stock;
    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", "^gpu");
    MPI_Comm_dup_with_info(comm, info, &stock);
    MPI_Info_free(&info);
    return stock;
}

team_t team_create(MPI_Comm parent, shape_t shape, int members, uint64_t seed)
{
    static MPI_Comm (*const reshape[])(team_t *, test_random_t *) = {
        [INTER] = make_inter, [CARTESIAN] = make_cartesian, [GRAPH] = make_graph};
    test_random_t random = {seed};
    int rank, size, order[MAX_RANKS];
    MPI_Comm_rank(parent, &rank);
    MPI_Comm_size(parent, &size);
    CHECK_BETWEEN(size, members, MAX_RANKS);
    draw_order(&random, order, size);

    team_t team = {.shape = shape, .members = members, .member = order[rank]};
    MPI_Comm_split(parent, team.member < members ? 0 : MPI_UNDEFINED, team.member, &team.comm);
    if (MPI_COMM_NULL == team.comm) {
        return team;
    }
    if (INTRA != shape) {
        MPI_Comm shaped = reshape[shape](&team, &random);
        MPI_Comm_free(&team.comm);
        team.comm = shaped;
    }
    team.stock = without_our_collectives(team.comm);
    MPI_Comm_rank(team.comm, &team.rank);
    MPI_Comm_size(team.comm, &team.size);
    for (int member = 0; member < members; member++) {
        if (INTER != shape || (member < team.second_group) != (team.member < team.second_group)) {
            add_peer(&team.peers, member);
        }
    }
    return team;
}

team_t team_draw(MPI_Comm parent, test_random_t *random)
{
    static const shape_t shapes[] = {INTRA, INTRA, INTRA, INTRA, INTER, INTER, CARTESIAN, GRAPH};
    int size;
    MPI_Comm_size(parent, &size);
    int members = 1 + below(random, size);
    shape_t shape = shapes[below(random, COUNT_OF(shapes))];
    return team_create(parent, INTER == shape && 1 == members ? INTRA : shape, members,
                       test_random_next(random));
}

team_t team_for(collective_t collective)
{
    return team_create(MPI_COMM_WORLD, collective >= FIRST_NEIGHBOR ? CARTESIAN : INTRA, test_ranks,
                       test_seed());
}

void team_free(team_t *team)
{
    if (MPI_COMM_NULL != team->comm) {
        MPI_Comm_free(&team->comm);
    }
    if (team->member < team->members) {
        MPI_Comm_free(&team->stock);
    }
}
