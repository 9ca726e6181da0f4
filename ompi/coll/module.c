/* The module's life cycle. */
#include "ompi/coll/module.h"

#include "ompi/coll/choice.h"
#include "ompi/coll/entry.h"
#include "ompi/coll/han.h"
#include "ompi/coll/parameters.h"
#include "ompi/coll/strangers.h"
#include "ompi/coll/tag.h"

/* The framework takes any more for this much. */
#define HIGHEST_PRIORITY 100

static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    coll_module_t *module = (coll_module_t *) base;
    module->lower = *comm->c_coll;
    coll_strangers_find(module, comm);
    coll_tags_enable(module, comm);
    coll_han_wrap(module, comm);
    coll_board_enable(&module->board, comm);
    coll_entries_install(base, comm);
    return OMPI_SUCCESS;
}

static int disable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    coll_board_disable(&((coll_module_t *) base)->board);
    coll_han_unwrap((coll_module_t *) base, comm);
    return coll_entries_restore(base, comm);
}

static void construct(coll_module_t *module)
{
    module->super.coll_module_enable = enable;
    module->super.coll_module_disable = disable;
    module->han = NULL;
    module->small_below = coll_choice_small_below();
    coll_board_init(&module->board);
    module->rests_until = 0;
    module->primary = NULL;
    module->put_off = 0;
    module->votes_ended = module->votes_called = 0;
    module->votes_are_over = module->votes_at_meetings = module->is_within_call = false;
    module->seating = NULL;
    module->choice = NULL;
}

static void destruct(coll_module_t *module)
{
    coll_board_disable(&module->board); /* 5.0 disables only the modules that are on top. */
    free(module->han);
    free(module->seating);
    coll_choice_free(module->choice);
}

static OBJ_CLASS_INSTANCE(coll_module_t, mca_coll_base_module_t, construct, destruct);

/* On communicators that it makes for its own use, coll/han puts itself or coll/adapt above us. We
 * are of no use there, and in Open MPI 5.0 those two would never release our module. */
static bool belongs_to_han(const ompi_communicator_t *comm)
{
    opal_cstring_t *preference;
    int found = 0;
    if (NULL != comm->super.s_info) {
        opal_info_get(comm->super.s_info, "ompi_comm_coll_preference", &preference, &found);
    }
    if (!found) {
        return false;
    }
    const bool han =
        0 == strcmp(preference->string, "han") || 0 == strcmp(preference->string, "adapt,^han");
    OBJ_RELEASE(preference);
    return han;
}

mca_coll_base_module_t *coll_gpu_comm_query(struct ompi_communicator_t *comm, int *priority)
{
    /* Whichever component the site prefers ends up just below us, and gets the host buffers. */
    *priority = coll_parameters.priority < 0 ? coll_parameters.priority : HIGHEST_PRIORITY;
    return belongs_to_han(comm) ? NULL : (mca_coll_base_module_t *) OBJ_NEW(coll_module_t);
}
