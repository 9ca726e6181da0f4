/*
 * A buffer under test and its twin in host memory. A test does the same to both, then compares
 * every byte, the gaps and a margin at each end included.
 *
 * TEST_HOST_ONLY=1 puts the tested buffers on the host too, to tell Open MPI's faults from ours.
 */
#ifndef TEST_TWIN_H
#define TEST_TWIN_H

#include "test/mpi/datatypes/draw.h"
#include "test/mpi/datatypes/random_type.h"

typedef enum {
    REFERENCE,
    TESTED,
    SIDES
} side_t;

typedef struct {
    char *data[SIDES]; /**< What to give to MPI, with `count` and `type`. */
    int count;
    MPI_Datatype type;   /**< Borrowed. */
    bool odd;            /**< As in recipe_t. */
    test_buffer_t whole; /**< All of the tested memory... */
    char *image;         /**< ...and of its twin. */
} twin_t;

/** The three arguments that describe one side's buffer to MPI. */
#define TYPED(twin, side) (twin).data[side], (twin).count, (twin).type

/** Room for `count` elements of `type`, `shift` bytes past an aligned address, full of noise. */
twin_t twin_shifted(test_memory_t kind, MPI_Datatype type, int count, int shift);

twin_t twin_for(test_memory_t kind, MPI_Datatype type, int count);

/** The size of its elements, packed. */
int twin_bytes(const twin_t *twin);

/** Makes the tested buffer equal to its twin. */
void twin_upload(const twin_t *twin);

/** Gives both sides the elements whose packed form is the pattern `key`. */
void twin_load(const twin_t *twin, uint64_t key);

/** Does to the host twin alone what receiving `bytes` bytes of the pattern `key` would. */
void twin_expect(const twin_t *twin, uint64_t key, int bytes);

void twin_free(const twin_t *twin);

#define CHECK_TWIN(twin) CHECK_BYTES(&(twin)->whole, (twin)->image)

/** The tested buffer has received all of the pattern `key`, and nothing else has changed. */
#define CHECK_RECEIVED(twin, key) (twin_expect(twin, key, twin_bytes(twin)), CHECK_TWIN(twin))

/** The size of what `status` reports. */
int status_bytes(const MPI_Status *status);

#endif
