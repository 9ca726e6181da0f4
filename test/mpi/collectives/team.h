/* Communicators of every shape, each with a twin that Open MPI's own collectives serve. */
#ifndef TEST_TEAM_H
#define TEST_TEAM_H

#include "test/mpi/collectives/call.h"
#include "test/mpi/datatypes/draw.h"

typedef enum {
    INTRA,
    INTER,
    CARTESIAN,
    GRAPH
} shape_t;

/** Who is behind each block of a buffer, by member number. A missing neighbour is MAX_RANKS. */
typedef struct {
    int count;
    int member[MAX_RANKS];
} peers_t;

typedef struct {
    MPI_Comm comm; /**< MPI_COMM_NULL on the ranks that were left out. */
    MPI_Comm stock;
    shape_t shape;
    int members, member; /**< Both groups of an inter-communicator are numbered together... */
    int second_group;    /**< ...and the second starts here. */
    int rank, size;      /**< In the local group. */
    peers_t peers, sources, destinations;
} team_t;

/** Takes `members` ranks of `parent`, chosen and connected as `seed` says. Collective. */
team_t team_create(MPI_Comm parent, shape_t shape, int members, uint64_t seed);

/** Any shape and size. */
team_t team_draw(MPI_Comm parent, test_random_t *random);

/** All ranks of the job, in a shape in which `collective` is allowed. */
team_t team_for(collective_t collective);

void team_free(team_t *team);

#endif
