coll_gpu_sources += ompi/rma/rma.h ompi/rma/select.c \
    ompi/rma/calls.h ompi/rma/synchronization.c ompi/rma/transfers.c \
    ompi/rma/staging.c ompi/rma/staging.h \
    ompi/rma/window.c ompi/rma/window.h \
    ompi/gpu/operand.c ompi/gpu/operand.h
