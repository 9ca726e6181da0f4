/* NCCL's tuner plugin interface, versions 2 to 6. NCCL installs no header for it. */
#ifndef OMPI_CUDA_TUNER_ABI_H
#define OMPI_CUDA_TUNER_ABI_H

#include <stddef.h>
#include <stdint.h>

/* ncclResult_t. Vendors' headers disagree on the codes from 5 up, so we return none of those. */
typedef enum {
    TUNER_SUCCESS = 0,
    TUNER_SYSTEM_ERROR = 2,
    TUNER_INVALID_ARGUMENT = 4
} tuner_result_t;

enum {
    TUNER_LOG_WARN = 2,
    TUNER_LOG_INFO = 3,
    TUNER_SUBSYSTEM_TUNING = 0x40
};

typedef void (*tuner_logger_t)(int level, unsigned long subsystems, const char *file, int line,
                               const char *format, ...);

typedef tuner_result_t (*tuner_init_v2_t)(size_t ranks, size_t nodes, tuner_logger_t log,
                                          void **context);
typedef tuner_result_t (*tuner_init_v5_t)(void **context, uint64_t communicator, size_t ranks,
                                          size_t nodes, tuner_logger_t log, void *nvlink_domains,
                                          void *constants);

/* `costs` is declared as NCCL declares it, but is one flat float[algorithms][protocols]. */
typedef tuner_result_t (*tuner_choose_v4_t)(void *context, int collective, size_t bytes,
                                            int pipe_ops, float **costs, int algorithms,
                                            int protocols, int registered, int *channels);

typedef struct {
    const char *name;
    tuner_init_v2_t init;
    tuner_result_t (*choose)(void *context, int collective, size_t bytes, int collnet_usable,
                             int nvls_usable, int pipe_ops, int *algorithm, int *protocol,
                             int *channels);
    tuner_result_t (*destroy)(void *context);
} tuner_v2_t;

typedef struct {
    const char *name;
    tuner_init_v2_t init;
    tuner_result_t (*choose)(void *context, int collective, size_t bytes, int pipe_ops,
                             float **costs, int algorithms, int protocols, int *channels);
    tuner_result_t (*destroy)(void *context);
} tuner_v3_t;

typedef struct {
    const char *name;
    tuner_init_v2_t init;
    tuner_choose_v4_t choose;
    tuner_result_t (*destroy)(void *context);
} tuner_v4_t;

typedef struct {
    const char *name;
    tuner_init_v5_t init;
    tuner_choose_v4_t choose;
    tuner_result_t (*destroy)(void *context);
} tuner_v5_t;

typedef struct {
    const char *name;
    tuner_init_v5_t init;
    tuner_choose_v4_t choose;
    tuner_result_t (*destroy)(void *context);
    tuner_result_t (*chunk_size)(void *context, int collective, size_t bytes, int algorithm,
                                 int protocol, int channels, size_t *chunk); /* may be NULL */
} tuner_v6_t;

#endif
