/* What the accelerator offers to our other plug-ins beyond the framework's table.
 *
 * Everything may be called from any thread, with or without a current context, and leaves the
 * thread's context as it was. Results are OPAL_* codes; a driver failure has already been printed.
 */
#ifndef OMPI_CUDA_API_H
#define OMPI_CUDA_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "opal/mca/accelerator/cuda/host_map.h"
#include "opal/mca/accelerator/cuda/kernels/parameters.h"

#define CUDA_API_SYMBOL "mca_accelerator_cuda_api"
enum {
    CUDA_API_VERSION = 1
};

/** Our streams, kernels and pools in one CUDA context. The pointer stays valid for ever. */
typedef struct cuda_context cuda_context_t;

/** Where an address lives. Pinned memory is host memory; managed memory is device memory. */
typedef struct {
    cuda_context_t *context; /**< NULL for host memory, which leaves the rest zero */
    uintptr_t base;          /**< of the allocation, or of a VMM reservation */
    size_t size;
    uint64_t buffer_id;
    bool exportable; /**< by legacy IPC */
    bool managed;
} cuda_memory_t;

typedef enum {
    CUDA_HINT_NONE,
    CUDA_HINT_HOST,
    CUDA_HINT_DEVICE,
    CUDA_HINT_LANDING,  /**< host memory that ob1 must move in fragments, never by a put */
    CUDA_HINT_ALL_HOST, /**< every address is host memory; not for a call that makes progress */
} cuda_hint_t;

typedef enum {
    CUDA_POOL_PINNED,
    CUDA_POOL_SCRATCH,
} cuda_pool_t;

/** Aligned to 256 bytes. */
typedef struct {
    void *address;
    bool pageable; /**< the pinned pool was full: copies work, but a kernel cannot reach it */
} cuda_buffer_t;

typedef enum {
    CUDA_STREAM_MEMCPY,   /**< work that its caller waits for, and packs that are then lent */
    CUDA_STREAM_TRANSFER, /**< long work that is polled */
} cuda_stream_role_t;

/**
 * A few steps on one stream, ordered after the program's default stream. A job is begun, given its
 * steps and ended by the same thread with no MPI call between. After a failure the later steps do
 * nothing, and ending the job reports it once nothing is running any more.
 */
typedef struct {
    cuda_context_t *context;
    void *stream;
    void *event;
    uint64_t serial;
    int status;
    bool pushed;
} cuda_job_t;

/** Tells a process on this node how to read a piece of our device memory. Send it as bytes. */
typedef struct {
    uint8_t memory_handle[64];
    uint8_t event_handle[64];
    uint8_t gpu[16];
    uint64_t lender;
    uint64_t buffer_id;
    uint64_t base;
    uint64_t size;
    uint64_t offset;
    uint64_t event_id;    /**< 0 if the data was ready when it was lent */
    uint64_t local_event; /**< for the lender itself, which cannot open its own handles */
    uint8_t in_scratch;
    uint8_t transient; /**< about to be freed, so not worth keeping mapped */
} cuda_offer_t;

typedef struct {
    cuda_offer_t offer;
    cuda_context_t *context;
    cuda_buffer_t *copy;
    struct cuda_signal *signal;
} cuda_loan_t;

typedef struct {
    void *address;
    struct cuda_import *mapping;
    struct cuda_import *signal;
    void *event;
} cuda_view_t;

#define CUDA_COUNTERS(X)                                                                           \
    X(bytes_direct, COUNTER, "Bytes received straight from the sender's device buffer")            \
    X(bytes_scratch, COUNTER, "Bytes received from the sender's device scratch")                   \
    X(bytes_staged, COUNTER, "Bytes of device buffers that were staged through host memory")       \
    X(bytes_reduced_direct, COUNTER, "Bytes of reductions that ran on the GPU")                    \
    X(bytes_reduced_staged, COUNTER, "Bytes of reductions that ran on the host")                   \
    X(bytes_nccl, COUNTER, "Bytes of collectives that NCCL served")                                \
    X(fallback_ipc_refused, COUNTER, "Transfers staged because the driver refused IPC")            \
    X(fallback_peer_unreachable, COUNTER, "Transfers staged because no direct path leads there")   \
    X(fallback_switched_off, COUNTER, "Transfers staged because a parameter said so")              \
    X(fallback_no_kernels, COUNTER, "Packs and reductions that ran without kernels")               \
    X(fallback_no_memory, COUNTER, "Requests for device scratch that the GPU had no room for")     \
    X(temporary_allocations, COUNTER, "Buffers allocated for one use because a pool was full")     \
    X(pinned_bytes, LEVEL, "Pinned host memory held")                                              \
    X(scratch_bytes, LEVEL, "Device scratch held")                                                 \
    X(mappings, LEVEL, "Allocations of other processes that are mapped")                           \
    X(mapped_bytes, LEVEL, "The size of those allocations")

typedef enum {
#define CUDA_COUNTER_NAME(name, class, help) cuda_##name,
    CUDA_COUNTERS(CUDA_COUNTER_NAME)
#undef CUDA_COUNTER_NAME
    CUDA_COUNTER_COUNT
} cuda_counter_t;

typedef struct {
    bool default_stream_order;
    bool host_shortcut;
    bool kernels;
    bool report;
    size_t pinned_limit;
    size_t scratch_limit;
    size_t ipc_cache_entries;
    size_t ipc_cache_bytes;
} cuda_settings_t;

typedef struct {
    int version;
    const char *product_version;
    const char *built_for;
    const cuda_settings_t *settings;
    const cuda_host_map_t *host_map; /**< part of what `is_plain_host` knows */

    /** Says that coll/gpu is present. False if this accelerator is not the selected one. */
    bool (*attach)(void);

    /** True for the thread's stack, the small heap and static data. Never calls the driver. */
    bool (*is_plain_host)(const void *address);
    /** At most one driver call for host memory, and usually one for device memory. */
    int (*locate)(const void *address, cuda_memory_t *memory);
    /** Answers this thread's `check_addr` for `address` until the next hint. */
    void (*hint)(const void *address, cuda_hint_t hint);

    /** The thread's context, or else any that the program has. NULL if there is none. */
    cuda_context_t *(*any_context)(void);
    /** Waits for the work on the context's default stream, if ours is to follow it. */
    int (*await_default_stream)(cuda_context_t *context);
    /** Changes when the program resets or destroys the context, and all that it held is gone. */
    uint64_t (*context_serial)(cuda_context_t *context);
    bool (*context_is_current)(const cuda_context_t *context);
    bool (*context_is_primary)(const cuda_context_t *context);
    void (*context_gpu)(const cuda_context_t *context, uint8_t uuid[16]);
    /** Loads them on first use. If they are missing it says so once and counts the fallback. */
    bool (*has_kernels)(cuda_context_t *context);

    /**
     * Never waits for another buffer: past the pool's limit it allocates for this one use. NULL if
     * there is no memory. Release it only once no job uses it; releasing NULL does nothing.
     */
    cuda_buffer_t *(*take)(cuda_context_t *context, cuda_pool_t pool, size_t size);
    void (*release)(cuda_buffer_t *buffer);

    /** Makes the context current until the job ends. `job->stream` is then a CUstream. */
    void (*job_begin)(cuda_job_t *job, cuda_context_t *context, cuda_stream_role_t role);
    void (*job_copy)(cuda_job_t *job, void *to, const void *from, size_t size);
    void (*job_pack)(cuda_job_t *job, const cuda_pack_t *pack);
    /** Every address must be a multiple of the element's alignment. */
    void (*job_reduce)(cuda_job_t *job, const cuda_reduce_t *reduce);
    /** Ends the job and waits for it. */
    int (*job_wait)(cuda_job_t *job);
    /** Ends the job. Only later work on its stream, or a loan, is ordered after it. */
    int (*job_detach)(cuda_job_t *job);
    /** Ends the job. On success, call `job_test` until it is not OPAL_ERR_RESOURCE_BUSY. */
    int (*job_submit)(cuda_job_t *job);
    int (*job_test)(cuda_job_t *job);

    /**
     * Offers device memory to the processes of this node, this one included, without waiting for
     * the GPU. The offer is ordered after the default and the memcpy stream. Memory that IPC cannot
     * export is copied to scratch, so a view is for reading. A refusal is counted and announced.
     */
    int (*lend)(const void *address, size_t size, cuda_loan_t *loan);
    /** OPAL_ERR_RESOURCE_BUSY until the data is ready; an error if it never will be. */
    int (*loan_test)(cuda_loan_t *loan);
    /** Call it once every borrower has finished. */
    void (*loan_end)(cuda_loan_t *loan);
    /** Makes an offer readable by jobs of `context`. A refusal is counted and announced. */
    int (*borrow)(const cuda_offer_t *offer, cuda_context_t *context, cuda_view_t *view);
    /** OPAL_ERR_RESOURCE_BUSY until the view may be read. */
    int (*view_test)(cuda_view_t *view);
    void (*view_end)(cuda_view_t *view);

    void (*count)(cuda_counter_t counter, uint64_t amount);
    /** Prints "ompi-cuda: " and the text, once per node for each `topic`, which is one word. */
    void (*notice)(const char *topic, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /** Prints likewise, every time, naming this rank. */
    void (*error)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /** As `error`, then ends the whole job. For failures that Open MPI gives no way to report. */
    void (*fatal)(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
} cuda_api_t;

#endif
