#include "ompi/p2p/link.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/gpu/peer.h"
#include "ompi/mca/bml/base/base.h"
#include "ompi/p2p/btl_hook.h"
#include "ompi/p2p/watch.h"

enum {
    TAG_OFFER = MCA_BTL_TAG_USR + 0x20,
    TAG_REST,
    FAILURES_BEFORE_REST = 2,
    SENDS_PER_REST = 64,
};

/* No process has such addresses. The low half is the offer's slot. */
static const uint64_t token_mark = 0xc0daULL << 48, token_mask = ~0ULL << 32;

/* What follows ob1's header on the wire. */
typedef struct {
    cuda_offer_t offer;
    opal_process_name_t sender;
    uint32_t slot;
    mca_btl_base_tag_t ob1_tag;
} parcel_t;

_Static_assert(sizeof(parcel_t) <= MCA_BTL_REG_HANDLE_MAX_SIZE, "ob1 copies handles of this size");

typedef struct registration {
    parcel_t parcel; /**< first, since ob1 sends the start of a handle */
    p2p_watched_loan_t loan;
    atomic_bool lent; /**< orders the loan's end, on any thread, after its start */
    struct registration *next;
} registration_t;

typedef struct {
    opal_process_name_t sender;
    cuda_counter_t reason;
} rest_t;

static p2p_link_t *links;
static bool only_device_receives;

static void rest(p2p_link_t *link, cuda_counter_t reason)
{
    link->why_resting = reason;
    link->sends_to_stage = SENDS_PER_REST;
}

bool p2p_link_is_resting(p2p_link_t *link, cuda_counter_t *reason)
{
    *reason = link->why_resting;
    return link->sends_to_stage > 0 && link->sends_to_stage-- > 0;
}

static registration_t *take_registration(p2p_link_t *link)
{
    pthread_mutex_lock(&link->lock);
    registration_t *registration = link->spare;
    if (NULL != registration) {
        link->spare = registration->next;
    } else if (NULL != (registration = calloc(1, sizeof(*registration)))) {
        registration->parcel.sender = OPAL_PROC_MY_NAME;
        registration->parcel.slot = link->slots_made++;
    }
    pthread_mutex_unlock(&link->lock);
    return registration;
}

static void return_registration(p2p_link_t *link, registration_t *registration)
{
    pthread_mutex_lock(&link->lock);
    registration->next = link->spare;
    link->spare = registration;
    pthread_mutex_unlock(&link->lock);
}

/* With NULL, ob1 sends the message in fragments. */
static mca_btl_base_registration_handle_t *lend(mca_btl_base_module_t *shadow,
                                                struct mca_btl_base_endpoint_t *endpoint,
                                                void *address, size_t size, uint32_t flags)
{
    (void) endpoint, (void) flags;
    p2p_link_t *link = (p2p_link_t *) shadow;
    registration_t *registration = gpu_peer(link->proc).direct ? take_registration(link) : NULL;
    if (NULL == registration) {
        return NULL;
    }
    int rc = cuda->lend(address, size, &registration->loan.loan);
    if (OPAL_SUCCESS != rc) {
        return_registration(link, registration);
        if (OPAL_ERR_BAD_PARAM != rc && ++link->failed_loans >= FAILURES_BEFORE_REST) {
            rest(link, OPAL_ERR_OUT_OF_RESOURCE == rc ? cuda_fallback_no_memory
                                                      : cuda_fallback_ipc_refused);
        }
        return NULL;
    }
    link->failed_loans = 0;
    registration->parcel.offer = registration->loan.loan.offer;
    p2p_watch_start(&registration->loan);
    registration->lent = true;
    return (mca_btl_base_registration_handle_t *) registration;
}

static int end_loan(mca_btl_base_module_t *shadow, mca_btl_base_registration_handle_t *handle)
{
    registration_t *registration = (registration_t *) handle;
    atomic_exchange(&registration->lent, false);
    p2p_watch_stop(&registration->loan);
    cuda->loan_end(&registration->loan.loan);
    return_registration((p2p_link_t *) shadow, registration);
    return OPAL_SUCCESS;
}

static int send_header(mca_btl_base_module_t *shadow, struct mca_btl_base_endpoint_t *endpoint,
                       mca_btl_base_descriptor_t *descriptor, mca_btl_base_tag_t tag)
{
    mca_btl_base_module_t *real = ((p2p_link_t *) shadow)->real;
    if (P2P_OB1_TAG_FRAGMENT == tag) { /* only when ob1 is told to use one btl for each range */
        return real->btl_send(real, endpoint, descriptor, tag);
    }
    char *end =
        (char *) descriptor->des_segments->seg_addr.pval + descriptor->des_segments->seg_len;
    memcpy(end - sizeof(parcel_t) + offsetof(parcel_t, ob1_tag), &tag, sizeof(tag));
    return real->btl_send(real, endpoint, descriptor, TAG_OFFER);
}

static p2p_link_t *link_named(opal_process_name_t name)
{
    p2p_link_t *link = links;
    while (NULL != link && 0 != opal_compare_proc(name, link->proc->super.proc_name)) {
        link = link->next;
    }
    return link;
}

/* The sender reuses a slot only after its message has ended, so nothing here needs freeing. */
static bool keep_offer(p2p_link_t *link, const parcel_t *parcel)
{
    pthread_mutex_lock(&link->lock);
    if (parcel->slot >= link->offer_slots) {
        cuda_offer_t *more = reallocarray(link->offers, 2 * parcel->slot + 1, sizeof(*more));
        link->offers = NULL == more ? link->offers : more;
        link->offer_slots = NULL == more ? link->offer_slots : 2 * parcel->slot + 1;
    }
    bool kept = parcel->slot < link->offer_slots;
    if (kept) {
        link->offers[parcel->slot] = parcel->offer;
    }
    pthread_mutex_unlock(&link->lock);
    return kept;
}

bool p2p_link_is_token(uint64_t address)
{
    return token_mark == (address & token_mask);
}

bool p2p_link_offer(p2p_link_t *link, uint64_t token, cuda_offer_t *offer)
{
    uint32_t slot = (uint32_t) token;
    pthread_mutex_lock(&link->lock);
    bool known = slot < link->offer_slots;
    if (known) {
        *offer = link->offers[slot];
    }
    pthread_mutex_unlock(&link->lock);
    return known;
}

static void receive_header(mca_btl_base_module_t *btl,
                           const mca_btl_base_receive_descriptor_t *arrival)
{
    enum {
        LONGEST_HEADER = 256,
        NO_SLOT = -1
    };
    const char *bytes = arrival->des_segments->seg_addr.pval;
    size_t header_size = arrival->des_segments->seg_len - sizeof(parcel_t);
    parcel_t parcel;
    memcpy(&parcel, bytes + header_size, sizeof(parcel));
    p2p_link_t *link = link_named(parcel.sender);
    uint64_t token =
        token_mark | (NULL != link && keep_offer(link, &parcel) ? parcel.slot : (uint32_t) NO_SLOT);

    /* ob1's header ends with the sender's address, and the real btl's handle would follow it. */
    _Alignas(16) char header[LONGEST_HEADER + MCA_BTL_REG_HANDLE_MAX_SIZE] = "";
    memcpy(header, bytes, header_size - sizeof(token));
    memcpy(header + header_size - sizeof(token), &token, sizeof(token));

    const mca_btl_active_message_callback_t *ob1 =
        &mca_btl_base_active_message_trigger[parcel.ob1_tag];
    mca_btl_base_segment_t segment = {.seg_addr.pval = header,
                                      .seg_len = header_size + btl->btl_registration_handle_size};
    ob1->cbfunc(btl, &(mca_btl_base_receive_descriptor_t){arrival->endpoint, &segment, 1,
                                                          parcel.ob1_tag, ob1->cbdata});
}

static void receive_rest(mca_btl_base_module_t *btl,
                         const mca_btl_base_receive_descriptor_t *arrival)
{
    (void) btl;
    rest_t request;
    memcpy(&request, arrival->des_segments->seg_addr.pval, sizeof(request));
    p2p_link_t *link = link_named(request.sender);
    if (NULL != link) {
        rest(link, request.reason);
    }
}

static void ignore_completion(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *endpoint,
                              mca_btl_base_descriptor_t *descriptor, int status)
{
    (void) btl, (void) endpoint, (void) descriptor, (void) status;
}

void p2p_link_note_pull(p2p_link_t *link, bool worked, cuda_counter_t reason)
{
    if (worked) {
        link->failed_pulls = 0;
    }
    if (worked || ++link->failed_pulls < FAILURES_BEFORE_REST) {
        return;
    }
    /* Only advice: if it cannot be sent, messages still arrive in fragments. */
    const rest_t request = {OPAL_PROC_MY_NAME, reason};
    mca_btl_base_module_t *real = link->real;
    mca_btl_base_descriptor_t *descriptor = real->btl_alloc(
        real, link->endpoint, MCA_BTL_NO_ORDER, sizeof(request), MCA_BTL_DES_FLAGS_BTL_OWNERSHIP);
    if (NULL != descriptor) {
        descriptor->des_cbfunc = ignore_completion;
        memcpy(descriptor->des_segments->seg_addr.pval, &request, sizeof(request));
        real->btl_send(real, link->endpoint, descriptor, TAG_REST);
    }
}

static mca_bml_base_endpoint_t *endpoint_of(ompi_proc_t *proc)
{
    return proc->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_BML];
}

p2p_link_t *p2p_link_of(ompi_proc_t *proc)
{
    mca_bml_base_endpoint_t *endpoint = endpoint_of(proc);
    mca_bml_base_btl_t *second =
        NULL == endpoint ? NULL : mca_bml_base_btl_array_get_index(&endpoint->btl_send, 1);
    return NULL != second && lend == second->btl->btl_register_mem ? (p2p_link_t *) second->btl
                                                                   : NULL;
}

static int forget_procs(mca_btl_base_module_t *shadow, size_t count, opal_proc_t **procs,
                        struct mca_btl_base_endpoint_t **endpoints)
{
    (void) shadow, (void) count, (void) procs, (void) endpoints;
    return OPAL_SUCCESS;
}

static void make_shadow(p2p_link_t *link)
{
    link->shadow = *link->real;
    link->shadow.btl_registration_handle_size = sizeof(parcel_t);
    link->shadow.btl_register_mem = lend;
    link->shadow.btl_deregister_mem = end_loan;
    link->shadow.btl_send = send_header;
    link->shadow.btl_del_procs = forget_procs;
}

int p2p_link_create(ompi_proc_t *proc)
{
    mca_btl_base_active_message_trigger[TAG_OFFER].cbfunc = receive_header;
    mca_btl_base_active_message_trigger[TAG_REST].cbfunc = receive_rest;

    mca_bml_base_endpoint_t *endpoint = endpoint_of(proc);
    mca_bml_base_btl_array_t *senders = NULL == endpoint ? NULL : &endpoint->btl_send;
    mca_btl_base_module_t *real =
        NULL != senders && 1 == senders->arr_size ? senders->bml_btls[0].btl : NULL;
    if (NULL == real || !p2p_btl_is_local(real) || SIZE_MAX != real->btl_get_limit) {
        return OMPI_SUCCESS;
    }
    p2p_link_t *link = calloc(1, sizeof(*link));
    mca_bml_base_btl_t *entries =
        NULL == link ? NULL
                     : reallocarray(senders->bml_btls, senders->arr_reserve + 1, sizeof(*entries));
    if (NULL == entries) {
        free(link);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    link->real = real;
    link->endpoint = entries[0].btl_endpoint;
    link->proc = proc;
    link->next = links;
    pthread_mutex_init(&link->lock, NULL);
    make_shadow(link);
    links = link;

    /* ob1 wants a weight of 0.5 for a get, and shares fragments out by weight. */
    entries[1] = (mca_bml_base_btl_t){MCA_BTL_FLAGS_SEND | MCA_BTL_FLAGS_ACCELERATOR_GET, 1,
                                      &link->shadow, link->endpoint};
    entries[0].btl_weight = 1e30F;
    if (NULL == mca_bml_base_btl_array_find(&endpoint->btl_rdma, real)) {
        entries[0].btl_flags |= MCA_BTL_FLAGS_ACCELERATOR_GET;
        only_device_receives = true;
    }
    senders->bml_btls = entries;
    senders->arr_reserve++;
    senders->arr_size = 2;
    return OMPI_SUCCESS;
}

bool p2p_links_serve_only_device_receives(void)
{
    return only_device_receives;
}

/* Open MPI has removed every process by now, and the shadows with them. */
void p2p_links_destroy(void)
{
    p2p_watch_finalize();
    for (p2p_link_t *link = links, *next; NULL != link; link = next) {
        next = link->next;
        for (registration_t *spare = link->spare, *more; NULL != spare; spare = more) {
            more = spare->next;
            free(spare);
        }
        pthread_mutex_destroy(&link->lock);
        free(link->offers);
        free(link);
    }
    links = NULL;
    only_device_receives = false;
}
