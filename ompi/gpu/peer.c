#include "ompi/gpu/peer.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

#include "ompi_cuda_config.h"
#include "opal/mca/pmix/pmix-internal.h"

/* The release is part of the key, so a process with another one looks like one with none. */
#define RECORD_KEY "ompi-cuda." OMPI_CUDA_VERSION

typedef struct {
    opal_process_name_t name;
    gpu_peer_t record;
} entry_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *known; /* a tree with an entry for each process that was asked about */
static gpu_peer_t own;

static uint64_t hash_host_name(void)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a: OPAL's string hash has only 32 bits */
    for (const char *letter = opal_process_info.nodename; '\0' != *letter; letter++) {
        hash = (hash ^ (unsigned char) *letter) * 0x100000001b3;
    }
    return hash;
}

int gpu_peer_publish(bool direct, uint64_t settings)
{
    own.present = true;
    own.direct = direct;
    own.node = hash_host_name();
    own.settings = settings;
    int rc;
    OPAL_MODEX_SEND_STRING(rc, PMIX_GLOBAL, RECORD_KEY, &own, sizeof(own));
    return rc;
}

/* PMIx 5 can miss a remote process's key that did arrive, until its cache is refreshed. */
static void refresh(ompi_proc_t *proc)
{
    pmix_proc_t name;
    pmix_info_t directive;
    pmix_value_t *value = NULL;
    OPAL_PMIX_CONVERT_NAME(&name, &proc->super.proc_name);
    PMIX_INFO_LOAD(&directive, PMIX_GET_REFRESH_CACHE, NULL, PMIX_BOOL);
    if (PMIX_SUCCESS == PMIx_Get(&name, RECORD_KEY, &directive, 1, &value)) {
        PMIX_VALUE_RELEASE(value);
    }
}

static gpu_peer_t fetch(ompi_proc_t *proc)
{
    gpu_peer_t record = {0};
    uint8_t *bytes;
    size_t size;
    int rc;
    /* PMIx waits for ever for a key that was never published, so we ask only for what has arrived.
     * Without a full modex, fetching the key that every process then publishes brings the rest. */
    if (!opal_pmix_collect_all_data) {
        OPAL_MODEX_RECV_STRING(rc, "pml.base.2.0", &proc->super.proc_name, &bytes, &size);
        free(bytes);
    }
    OPAL_MODEX_RECV_STRING_IMMEDIATE(rc, RECORD_KEY, &proc->super.proc_name, &bytes, &size);
    if (PMIX_SUCCESS != rc) {
        refresh(proc);
        OPAL_MODEX_RECV_STRING_IMMEDIATE(rc, RECORD_KEY, &proc->super.proc_name, &bytes, &size);
    }
    if (PMIX_SUCCESS == rc && sizeof(record) == size) {
        memcpy(&record, bytes, size);
    }
    free(bytes);
    return record;
}

static int compare_names(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(opal_process_name_t));
}

gpu_peer_t gpu_peer(ompi_proc_t *proc)
{
    if (proc == ompi_proc_local()) {
        return own;
    }
    if (proc->super.proc_name.jobid != OPAL_PROC_MY_NAME.jobid) {
        return (gpu_peer_t){0};
    }
    pthread_mutex_lock(&lock);
    entry_t **found = tfind(&proc->super.proc_name, &known, compare_names);
    gpu_peer_t record = NULL != found ? (*found)->record : fetch(proc);
    entry_t *entry = NULL != found ? NULL : malloc(sizeof(*entry));
    if (NULL != entry) {
        *entry = (entry_t){proc->super.proc_name, record};
        if (NULL == tsearch(entry, &known, compare_names)) {
            free(entry);
        }
    }
    pthread_mutex_unlock(&lock);
    return record;
}

void gpu_peers_forget(void)
{
    tdestroy(known, free);
    known = NULL;
}
