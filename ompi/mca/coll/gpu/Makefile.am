## The collectives.

coll_gpu_sources += \
    ompi/mca/coll/gpu/batch.c ompi/mca/coll/gpu/batch.h \
    ompi/mca/coll/gpu/call.c ompi/mca/coll/gpu/call.h \
    ompi/mca/coll/gpu/entry.c \
    ompi/mca/coll/gpu/kernel.c ompi/mca/coll/gpu/kernel.h \
    ompi/mca/coll/gpu/layout.c ompi/mca/coll/gpu/layout.h \
    ompi/mca/coll/gpu/mirrored.c \
    ompi/mca/coll/gpu/module.c ompi/mca/coll/gpu/module.h \
    ompi/mca/coll/gpu/movement.c ompi/mca/coll/gpu/movement.h \
    ompi/mca/coll/gpu/own_block.c \
    ompi/mca/coll/gpu/packed.c \
    ompi/mca/coll/gpu/pipeline.c ompi/mca/coll/gpu/pipeline.h \
    ompi/mca/coll/gpu/plan.c ompi/mca/coll/gpu/plan.h \
    ompi/mca/coll/gpu/proxy.c ompi/mca/coll/gpu/proxy.h \
    ompi/mca/coll/gpu/reduce_local.c \
    ompi/mca/coll/gpu/reduction.c ompi/mca/coll/gpu/reduction.h \
    ompi/mca/coll/gpu/series.h \
    ompi/mca/coll/gpu/sharing.c ompi/mca/coll/gpu/sharing.h \
    ompi/mca/coll/gpu/space.c ompi/mca/coll/gpu/space.h \
    ompi/mca/coll/gpu/stages.c \
    ompi/mca/coll/gpu/swap.c
