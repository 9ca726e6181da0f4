/* The ranks of this job on this node, and the CPUs that each is bound to. */
#include "tools/bind/local_ranks.h"

#include "tools/util.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/*
 * PMIx knows every rank's CPUs, but we must not ask it: its server takes a client's disconnection
 * for the rank's death, which breaks the fence of those already in MPI_Init, and the job hangs.
 * So the local ranks come from the variables that PMIx sets, and their CPUs through files in its
 * server's directory, which the launcher removes.
 */

#define PATIENCE_MILLISECONDS 5000
#define CPU_LIMIT 16384
#define ABSENT "absent"

static bool number_from(const char *variable, long least, long most, long *number)
{
    const char *text = getenv(variable);
    if (NULL != text && parse_number(text, least, most, number)) {
        return true;
    }
    complain("%s must be a number from %ld to %ld, but is %s", variable, least, most,
             NULL != text ? text : "not set");
    return false;
}

/* Slurm lists the tasks of all nodes, as in "4(x2),3". */
static bool slurm_local_size(long *size)
{
    long node;
    if (!number_from("SLURM_NODEID", 0, INT_MAX, &node)) {
        return false;
    }
    char *at = getenv("SLURM_STEP_TASKS_PER_NODE");
    while (NULL != at && node >= 0) {
        *size = strtol(at, &at, 10);
        long repeats = NULL != after_prefix(at, "(x") ? strtol(at + 2, NULL, 10) : 1;
        node -= repeats > 0 ? repeats : 1;
        at = strchr(at, ',');
        at = NULL != at ? at + 1 : NULL;
    }
    if (node >= 0 || *size < 1 || *size > LOCAL_RANKS_LIMIT) {
        complain("SLURM_STEP_TASKS_PER_NODE must give this node from 1 to %d tasks",
                 LOCAL_RANKS_LIMIT);
        return false;
    }
    return true;
}

/* Not hwloc's call, which knows nothing of this process when the topology is from a file. */
static hwloc_bitmap_t own_cpus(void)
{
    hwloc_bitmap_t cpus = must_have(hwloc_bitmap_alloc());
    cpu_set_t mask[CPU_LIMIT / CPU_SETSIZE];
    bool known = 0 == sched_getaffinity(0, sizeof(mask), mask);
    for (unsigned cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (!known || CPU_ISSET_S(cpu, sizeof(mask), mask)) {
            hwloc_bitmap_set(cpus, cpu);
        }
    }
    return cpus;
}

bool local_ranks_find(local_ranks_t *ranks)
{
    long count = 1;
    long me = 0;
    /* mpirun comes first: its daemons may themselves be the tasks of a Slurm step. */
    bool by_mpirun = NULL != getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    bool by_srun = !by_mpirun && NULL != getenv("SLURM_STEP_TASKS_PER_NODE");
    if (by_mpirun && !(number_from("OMPI_COMM_WORLD_LOCAL_SIZE", 1, LOCAL_RANKS_LIMIT, &count) &&
                       number_from("OMPI_COMM_WORLD_LOCAL_RANK", 0, count - 1, &me))) {
        return false;
    }
    if (by_srun && !(slurm_local_size(&count) && number_from("SLURM_LOCALID", 0, count - 1, &me))) {
        return false;
    }
    *ranks = (local_ranks_t){.count = (size_t) count,
                             .me = (size_t) me,
                             .launched = by_mpirun || by_srun,
                             .cpus = new_array((size_t) count, sizeof(hwloc_bitmap_t))};
    ranks->cpus[me] = own_cpus();
    return true;
}

/* The job's own directory, or NULL if the launcher offers no place for one. */
static char *open_board(void)
{
    const char *parent = getenv("PMIX_SERVER_TMPDIR");
    const char *job = getenv("PMIX_NAMESPACE");
    if (NULL == parent || NULL == job || NULL != strchr(job, '/')) {
        return NULL;
    }
    char *board = format("%s/ompi-cuda-bind.%s", parent, job);
    struct stat status;
    if ((0 == mkdir(board, S_IRWXU) || EEXIST == errno) && 0 == lstat(board, &status) &&
        S_ISDIR(status.st_mode) && status.st_uid == geteuid()) {
        return board;
    }
    free(board);
    return NULL;
}

/* A notice appears whole, and the first one for a rank stands. */
static void post(const char *board, size_t rank, const char *text)
{
    char *draft = format("%s/draft.%ld", board, (long) getpid());
    char *notice = format("%s/%zu", board, rank);
    FILE *file = fopen(draft, "we");
    bool written = NULL != file && EOF != fputs(text, file);
    written = NULL != file && 0 == fclose(file) && written;
    if (!written || (0 != link(draft, notice) && EEXIST != errno)) {
        complain("cannot write %s: %s. Ranks may share a GPU needlessly.", notice, strerror(errno));
    }
    unlink(draft);
    free(notice);
    free(draft);
}

/* Is false if there is no notice yet. `cpus` stays NULL for an absent rank. */
static bool read_notice(const char *board, size_t rank, hwloc_bitmap_t *cpus)
{
    char *notice = format("%s/%zu", board, rank);
    FILE *file = fopen(notice, "re");
    free(notice);
    if (NULL == file) {
        return false;
    }
    char *text = NULL;
    size_t capacity = 0;
    if (getline(&text, &capacity, file) > 0 && 0 != strcmp(text, ABSENT)) {
        *cpus = must_have(hwloc_bitmap_alloc());
        hwloc_bitmap_list_sscanf(*cpus, text);
    }
    free(text);
    fclose(file);
    return true;
}

static void read_board(const char *board, local_ranks_t *ranks)
{
    const struct timespec pause = {.tv_nsec = 2000000};
    int waited = 0;
    for (size_t rank = 0; rank < ranks->count; rank++) {
        while (rank != ranks->me && !read_notice(board, rank, &ranks->cpus[rank])) {
            if (waited >= PATIENCE_MILLISECONDS) {
                post(board, rank, ABSENT);
                read_notice(board, rank, &ranks->cpus[rank]);
                break;
            }
            nanosleep(&pause, NULL);
            waited += 2;
        }
    }
}

void local_ranks_exchange(local_ranks_t *ranks)
{
    char *board = ranks->count > 1 ? open_board() : NULL;
    if (NULL != board) {
        char *text;
        int length = hwloc_bitmap_list_asprintf(&text, ranks->cpus[ranks->me]);
        post(board, ranks->me, must_have(length < 0 ? NULL : text));
        read_board(board, ranks);
        free(text);
        free(board);
        return;
    }
    /* Ranks that cannot meet still agree if each takes all of them for unbound. */
    for (size_t rank = 0; ranks->count > 1 && rank < ranks->count; rank++) {
        hwloc_bitmap_free(ranks->cpus[rank]);
        ranks->cpus[rank] = must_have(hwloc_bitmap_alloc_full());
    }
}

void local_ranks_imagine(local_ranks_t *ranks, hwloc_topology_t topology, size_t count)
{
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    *ranks = (local_ranks_t){.count = count, .cpus = new_array(count, sizeof(hwloc_bitmap_t))};
    hwloc_distrib(topology, &root, 1, ranks->cpus, (unsigned) count, INT_MAX, 0);
}

void local_ranks_free(local_ranks_t *ranks)
{
    for (size_t rank = 0; rank < ranks->count; rank++) {
        hwloc_bitmap_free(ranks->cpus[rank]);
    }
    free(ranks->cpus);
}
