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
#include "opal/mca/accelerator/cuda/reasons.h"

#define CUDA_API_SYMBOL "mca_accelerator_cuda_api"
enum {
    CUDA_API_VERSION = 1
};

/** Our streams, kernels and pools in one CUDA context. The pointer stays valid for ever. */
typedef struct cuda_context cuda_context_t;

/** Where an address lives. Pinned memory is host memory. Managed memory is device memory, and so is
 * host memory that the CPU may not touch. */
typedef struct {
    cuda_context_t *context; /**< NULL for host memory, where only `vmm` sets the rest */
    uintptr_t base;          /**< of the allocation, the VMM reservation or the host mapping */
    size_t size;
    uint64_t buffer_id;
    bool exportable; /**< by legacy IPC */
    bool managed;
    bool vmm; /**< so the next mapping may be another GPU's, or the host's */
} cuda_memory_t;

static inline bool cuda_memory_is_host_mapping(const cuda_memory_t *memory)
{
    return NULL == memory->context && memory->vmm;
}

/** Whether a buffer that runs past its end may go on in memory of another kind. */
static inline bool cuda_memory_is_bounded(const cuda_memory_t *memory)
{
    return NULL != memory->context || memory->vmm;
}

static inline bool cuda_memory_can_export(const cuda_memory_t *memory, const void *address,
                                          size_t size)
{
    return memory->exportable && (uintptr_t) address - memory->base + size <= memory->size;
}

typedef struct {
    uintptr_t start, size;
} cuda_range_t;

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

enum {
    CUDA_LANES = 4,
    CUDA_PASSED_CONTEXTS = 2
};

/** Work on the first three follows what the default stream holds when the work is given. */
typedef enum {
    CUDA_STREAM_MEMCPY,    /**< work that its caller waits for */
    CUDA_STREAM_TRANSFER,  /**< a collective's long work, which is polled */
    CUDA_STREAM_ORDER,     /**< orders, and short work that is given during the MPI call itself */
    CUDA_STREAM_UNORDERED, /**< work on our own memory, and on small sends whose order has passed */
    CUDA_STREAM_SMALL,     /**< work on small receives whose order has passed */
    /** Likewise for large messages. Each is the first of CUDA_LANES streams. */
    CUDA_STREAM_OUTBOUND,
    CUDA_STREAM_INBOUND = CUDA_STREAM_OUTBOUND + CUDA_LANES,
    CUDA_STREAM_ROLES = CUDA_STREAM_INBOUND + CUDA_LANES
} cuda_stream_role_t;

/** So that one peer's copies do not queue behind another's. */
static inline cuda_stream_role_t cuda_lane(cuda_stream_role_t first, int peer)
{
    return first + (unsigned) peer % CUDA_LANES;
}

/**
 * A few steps on one stream. Work is begun, given its steps and ended by the same thread with no
 * MPI call between. After a failure the later steps do nothing, and ending the work reports it once
 * nothing is running any more.
 */
typedef struct {
    cuda_context_t *context;
    void *stream;
    void *event;
    uint64_t serial;
    uint64_t turn; /**< among the submitted work of its stream */
    cuda_stream_role_t role;
    int status;
    uint8_t tests;
    bool pushed;
    bool polls_stream;
} cuda_work_t;

/** What an operation waits for: nothing if it is zeroed, or else an event. */
typedef struct {
    cuda_context_t *context;
    uint64_t serial;
    void *event;
    struct cuda_signal *signal; /**< set if other processes can wait for it too */
    bool passed;
} cuda_order_t;

/** Names an allocation to the processes of this node. */
typedef struct {
    uint8_t handle[64];
    uint64_t buffer_id; /**< 0 if there is none */
    uint64_t base;
} cuda_export_t;

/** Tells a process on this node how to read a piece of our device memory. Send it as bytes. */
typedef struct {
    uint8_t memory_handle[64];
    uint8_t event_handle[64];
    cuda_export_t sample; /**< a known pattern on the same GPU, by which to test the way there */
    uint8_t gpu[16];
    uint64_t lender;
    uint64_t buffer_id;
    uint64_t base;
    uint64_t size;
    uint64_t offset;
    uint64_t stamp;       /**< a census knows of this allocation from this stamp on */
    uint64_t event_id;    /**< 0 if the data was ready when it was offered */
    uint64_t local_event; /**< for the lender itself, which cannot open its own handles */
    uint8_t in_scratch;
} cuda_offer_t;

/** Which of the allocations that a process has offered still exist. Send it as bytes. */
typedef struct {
    uint64_t lender, stamp;
    uint64_t is_thorough; /**< the lender has begun to use a new allocation */
    uint64_t alive[16];   /**< a bit for each buffer id, modulo their number */
} cuda_census_t;

typedef enum {
    CUDA_READ_BY_COPY,
    CUDA_READ_BY_KERNEL, /**< and by copy */
} cuda_reader_t;

typedef struct {
    void *address;
    struct cuda_import *mapping;
    struct cuda_import *signal;
    void *event;
} cuda_view_t;

#define CUDA_COUNTERS(X)                                                                           \
    X(bytes_direct, COUNTER, "Bytes that came GPU to GPU from the sender's own buffer")            \
    X(bytes_scratch, COUNTER, "Bytes received from the sender's device scratch")                   \
    X(bytes_pml, COUNTER,                                                                          \
      "Bytes of device buffers that were sent by a pml that moves them itself")                    \
    X(bytes_staged, COUNTER, "Bytes of device buffers that were staged through host memory")       \
    X(bytes_reduced_direct, COUNTER, "Bytes of reductions that ran on the GPU")                    \
    X(bytes_reduced_staged, COUNTER, "Bytes of reductions that ran on the host")                   \
    X(bytes_nccl, COUNTER, "Bytes of collectives that NCCL served")                                \
    X(fallback_ipc_refused, COUNTER, "Transfers staged because the driver refused IPC")            \
    X(fallback_corrupting_pair, COUNTER, "Transfers staged because two GPUs failed their test")    \
    X(fallback_peer_unreachable, COUNTER, "Transfers staged because no direct path leads there")   \
    X(fallback_switched_off, COUNTER, "Transfers staged because a parameter said so")              \
    X(fallback_cache_full, COUNTER, "Transfers sent through scratch because no mapping had room")  \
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

/** What the report says. Several ranks' first two arrays add up; of the others the most counts. */
typedef struct {
    uint64_t counted[CUDA_COUNTER_COUNT], staged[CUDA_REASON_COUNT];
    uint64_t held[CUDA_COUNTER_COUNT], peak[CUDA_COUNTER_COUNT]; /**< of the levels */
} cuda_tally_t;

typedef struct {
    bool default_stream_order;
    bool host_shortcut;
    bool kernels;
    bool report;
    bool shared_gpu_notice;
    char *trace;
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

    /** NULL, or why the accelerator cannot run in this process. */
    const char *(*objection)(void);
    /** Says that coll/gpu is present. False if this accelerator is not the selected one. */
    bool (*attach)(void);
    /** Call it at finalize, before the launcher is left: it may announce a shared GPU. */
    void (*settle_occupancy)(void);

    /** True for the thread's stack, the small heap and static data. Never calls the driver. */
    bool (*is_plain_host)(const void *address);
    /** Usually one driver call. The program's synchronous copies of device memory are then
     * complete. */
    int (*locate)(const void *address, cuda_memory_t *memory);
    /** As `locate`, but the bounds of a GPU's VMM memory are those of one mapping. */
    int (*locate_mapping)(const void *address, cuda_memory_t *memory);
    /** Answers this thread's `check_addr` for `address` until the next hint. */
    void (*hint)(const void *address, cuda_hint_t hint);
    /** Until its next call, this thread takes these for plain host memory without a driver call. */
    void (*presume_host)(cuda_range_t one, cuda_range_t other);

    /** The thread's context, or else any that the program has. NULL if there is none. */
    cuda_context_t *(*any_context)(void);
    /** Changes when the program resets or destroys the context, and all that it held is gone. */
    uint64_t (*context_serial)(cuda_context_t *context);
    bool (*context_is_current)(const cuda_context_t *context);
    bool (*context_is_primary)(const cuda_context_t *context);
    void (*context_gpu)(const cuda_context_t *context, uint8_t uuid[16]);
    /** `locate` has loaded them. If they are missing it says so once and counts the fallback. */
    bool (*has_kernels)(cuda_context_t *context);
    /** Likewise but silent, for work that can do without. */
    bool (*kernels_at_hand)(cuda_context_t *context);

    /**
     * Never waits for another buffer: past the pool's limit it allocates for this one use. NULL if
     * there is no memory. Release it only once no work uses it; releasing NULL does nothing.
     */
    cuda_buffer_t *(*take)(cuda_context_t *context, cuda_pool_t pool, size_t size);
    /** Scratch from within the limit, which is never freed on release. NULL if there is no room. */
    cuda_buffer_t *(*take_kept_scratch)(cuda_context_t *context, size_t size);
    void (*release)(cuda_buffer_t *buffer);

    /** Makes the context current until the work ends. `work->stream` is then a CUstream. */
    void (*work_begin)(cuda_work_t *work, cuda_context_t *context, cuda_stream_role_t role);
    void (*work_copy)(cuda_work_t *work, void *to, const void *from, size_t size);
    void (*work_pack)(cuda_work_t *work, const cuda_pack_t *pack);
    /** One launch for every CUDA_STRIDED_MOST moves. None may touch what another writes. */
    void (*work_strided)(cuda_work_t *work, const cuda_strided_t *moves, size_t count);
    /** Every address must be a multiple of the element's alignment. */
    void (*work_reduce)(cuda_work_t *work, const cuda_reduce_t *reduce);
    /** Ends the work and waits for it. */
    int (*work_wait)(cuda_work_t *work);
    /** Ends the work. Only later work on its stream is ordered after it. */
    int (*work_detach)(cuda_work_t *work);
    /** Ends the work. On success, call `work_test` until it is not OPAL_ERR_RESOURCE_BUSY. */
    int (*work_submit)(cuda_work_t *work);
    /** Likewise with no event, so the test also waits for what is given to the stream later. */
    int (*work_submit_last)(cuda_work_t *work);
    int (*work_test)(cuda_work_t *work);
    /** Likewise, but polls for as long as a short copy takes. For a caller that blocks anyway. */
    int (*work_linger)(cuda_work_t *work);

    /**
     * Fixes an order after what `stream` holds now: a CUstream, or NULL for the context's default
     * stream. Never waits. With `shared` it is nothing if that stream is idle, and otherwise has a
     * signal if one is free.
     */
    int (*order_fix)(cuda_context_t *context, void *stream, bool shared, cuda_order_t *order);
    /** Ends the work, and fixes an order after it. If it `lingers`, short work ends meanwhile. */
    int (*order_after)(cuda_work_t *work, bool shared, bool lingers, cuda_order_t *order);
    /** OPAL_ERR_RESOURCE_BUSY until it has passed; an error if it never will. */
    int (*order_test)(cuda_order_t *order);
    /** Call it once no borrower waits for it. Leaves it zeroed. */
    void (*order_end)(cuda_order_t *order);
    /**
     * Until the next call, this thread's work for the memcpy and transfer streams of these contexts
     * is not ordered after the default stream. NULL names none.
     */
    void (*order_presume)(cuda_context_t *const contexts[CUDA_PASSED_CONTEXTS]);

    /**
     * Whether a peer should map this memory: it can, and `peer`, which is any name for it, was sent
     * some of these bytes before. Anything else is cheaper through scratch, and can be freed at
     * once.
     */
    bool (*is_worth_mapping)(const cuda_memory_t *memory, const void *address, size_t size,
                             uint32_t peer);
    /**
     * Tells how to read `address`, which lies in `memory`, once `order` has passed. For another
     * process the memory must be exportable, and the order have a signal or have passed. A refusal
     * is counted and announced.
     */
    int (*offer)(const cuda_memory_t *memory, const void *address, const cuda_order_t *order,
                 bool to_self, cuda_offer_t *offer);
    /** For any process that may have mapped an offer, so that it lets freed memory go. */
    void (*take_census)(cuda_census_t *census);
    void (*heed_census)(const cuda_census_t *census);
    /**
     * Makes an offer readable by work of `context`. A refusal is counted and announced. It is
     * OPAL_ERR_COMM_FAILURE if the two GPUs corrupt data, and OPAL_ERR_TEMP_OUT_OF_RESOURCE if the
     * mapping has no room, which leaves the way through the lender's scratch open.
     */
    int (*borrow)(const cuda_offer_t *offer, cuda_context_t *context, cuda_reader_t reader,
                  cuda_view_t *view);
    /** OPAL_ERR_RESOURCE_BUSY until the view may be read. */
    int (*view_test)(cuda_view_t *view);
    void (*view_end)(cuda_view_t *view);
    /** Its lender may soon free it, so its mapping is closed as soon as that waits for nothing. */
    void (*forget_offer)(const cuda_offer_t *offer);
    /**
     * A lender destroys its events at finalize, and ours must be closed by then. So they are kept
     * open between views only while a barrier is sure to come first. False closes those kept.
     */
    void (*keep_peer_events)(bool keep);

    void (*count)(cuda_counter_t counter, uint64_t amount);
    /** Adds to `bytes_staged`. */
    void (*count_staged)(cuda_reason_t reason, uint64_t bytes);
    /**
     * Until the next call, what this thread stages is owed to `reason`, which may be
     * CUDA_NO_REASON. Returns the one before, to be put back.
     */
    cuda_reason_t (*blame)(cuda_reason_t reason);
    /** The reason that a caller further up has blamed, if there is one. */
    cuda_reason_t (*blamed)(cuda_reason_t otherwise);
    /** What was counted since the last call. MPI_T's values stay as they are. One thread only. */
    void (*take_tally)(cuda_tally_t *tally);
    void (*print_report)(const cuda_tally_t *tally, const char *whom);
    /** Prints "ompi-cuda: " and the text, once per node for each `topic`, which is one word. */
    void (*notice)(const char *topic, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /** Prints likewise, every time, naming this rank. */
    void (*error)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /** As `error`, then ends the whole job. For failures that Open MPI gives no way to report. */
    void (*fatal)(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
} cuda_api_t;

#endif
