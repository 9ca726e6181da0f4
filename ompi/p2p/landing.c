#include "ompi/p2p/landing.h"

#include <pthread.h>
#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *landings; /* a tree of pointers to the messages' `mirror.address` */

static int compare(const void *one, const void *other)
{
    uintptr_t a = (uintptr_t) * (void *const *) one, b = (uintptr_t) * (void *const *) other;
    return (a > b) - (a < b);
}

void p2p_landing_add(p2p_message_t *message)
{
    pthread_mutex_lock(&lock);
    tsearch(&message->mirror.address, &landings, compare);
    pthread_mutex_unlock(&lock);
}

void p2p_landing_remove(p2p_message_t *message)
{
    pthread_mutex_lock(&lock);
    tdelete(&message->mirror.address, &landings, compare);
    pthread_mutex_unlock(&lock);
}

p2p_message_t *p2p_landing_find(void *address)
{
    pthread_mutex_lock(&lock);
    char **found = tfind(&address, &landings, compare);
    char *field = NULL == found ? NULL : *found;
    pthread_mutex_unlock(&lock);
    return NULL == field ? NULL
                         : (p2p_message_t *) (field - offsetof(p2p_message_t, mirror.address));
}
