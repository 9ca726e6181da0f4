## The tests and the benchmarks use these without Open MPI.
schedule_sources = \
    ompi/coll/kind.h \
    ompi/coll/schedule/algorithm.c ompi/coll/schedule/algorithm.h \
    ompi/coll/schedule/allgather.c \
    ompi/coll/schedule/broadcast.c \
    ompi/coll/schedule/init.c ompi/coll/schedule/init.h \
    ompi/coll/schedule/lane_reduction.c \
    ompi/coll/schedule/node_reduction.c \
    ompi/coll/schedule/ordered_reduction.c \
    ompi/coll/schedule/outlines.h \
    ompi/coll/schedule/reduction.c ompi/coll/schedule/reduction.h \
    ompi/coll/schedule/schedule.c ompi/coll/schedule/schedule.h \
    ompi/coll/schedule/swap.c \
    ompi/core/seating.c ompi/core/seating.h

coll_gpu_sources += $(schedule_sources) \
    ompi/coll/accord.c ompi/coll/accord.h \
    ompi/coll/batch.c ompi/coll/batch.h \
    ompi/coll/board.c ompi/coll/board.h \
    ompi/coll/bystanders.c ompi/coll/bystanders.h \
    ompi/coll/call.c ompi/coll/call.h \
    ompi/coll/choice.c ompi/coll/choice.h \
    ompi/coll/delegate.c ompi/coll/delegate.h \
    ompi/coll/engine.c ompi/coll/engine.h \
    ompi/coll/entry.c ompi/coll/entry.h \
    ompi/coll/han.c ompi/coll/han.h \
    ompi/coll/host_only.c ompi/coll/host_only.h \
    ompi/coll/lower.c ompi/coll/lower.h \
    ompi/coll/mirrored.c ompi/coll/mirrored.h \
    ompi/coll/module.c ompi/coll/module.h \
    ompi/coll/ordered.c ompi/coll/ordered.h \
    ompi/coll/parameters.c ompi/coll/parameters.h \
    ompi/coll/prelude.c ompi/coll/prelude.h \
    ompi/coll/space.c ompi/coll/space.h \
    ompi/coll/strangers.c ompi/coll/strangers.h \
    ompi/coll/table.h \
    ompi/coll/tag.c ompi/coll/tag.h \
    ompi/coll/traced.h \
    ompi/coll/move/movement.c ompi/coll/move/movement.h \
    ompi/coll/move/own_block.c \
    ompi/coll/move/packed.c \
    ompi/coll/move/scheduled.c \
    ompi/coll/move/staged.c \
    ompi/coll/move/ways.h \
    ompi/coll/reduce/dense.c ompi/coll/reduce/dense.h \
    ompi/coll/reduce/kernel.c ompi/coll/reduce/kernel.h \
    ompi/coll/reduce/meeting.c ompi/coll/reduce/meeting.h \
    ompi/coll/reduce/operands.h \
    ompi/coll/reduce/pipeline.c ompi/coll/reduce/pipeline.h \
    ompi/coll/reduce/reduce_local.c ompi/coll/reduce/reduce_local.h \
    ompi/coll/reduce/reduction.c ompi/coll/reduce/reduction.h \
    ompi/coll/reduce/sharing.c ompi/coll/reduce/sharing.h \
    ompi/coll/reduce/steps.c ompi/coll/reduce/steps.h
