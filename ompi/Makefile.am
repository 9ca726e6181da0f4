## Each part of mca_coll_gpu.so appends to these.
coll_gpu_sources = \
    ompi/gpu/blocks.c ompi/gpu/blocks.h ompi/gpu/compat.h ompi/gpu/copy.c ompi/gpu/data.c \
    ompi/gpu/data.h ompi/gpu/gpu.c ompi/gpu/gpu.h ompi/gpu/mirror.c ompi/gpu/mirror.h \
    ompi/gpu/peer.c ompi/gpu/peer.h ompi/gpu/plan.c ompi/gpu/plan.h ompi/gpu/request.c \
    ompi/gpu/request.h ompi/gpu/task.c ompi/gpu/task.h ompi/p2p/attach_buffer.c \
    ompi/p2p/attach_buffer.h ompi/p2p/btl_hook.c ompi/p2p/btl_hook.h ompi/p2p/landing.c \
    ompi/p2p/landing.h ompi/p2p/link.c ompi/p2p/link.h ompi/p2p/message.c ompi/p2p/message.h \
    ompi/p2p/p2p.h ompi/p2p/partitioned.c ompi/p2p/partitioned.h ompi/p2p/pml_hook.c \
    ompi/p2p/pull.h ompi/p2p/pull_device.c ompi/p2p/pull_host.c ompi/p2p/receive.c \
    ompi/p2p/route.c ompi/p2p/route.h ompi/p2p/send.c ompi/p2p/smcuda.c ompi/p2p/smcuda.h \
    ompi/p2p/ucx.c ompi/p2p/ucx.h ompi/p2p/watch.c ompi/p2p/watch.h ompi/mca/coll/gpu/component.c \
    ompi/mca/coll/gpu/coll_gpu.h ompi/mca/coll/gpu/stock.c ompi/mca/coll/gpu/stock.h
coll_gpu_libs =
include ompi/mca/coll/gpu/Makefile.am
include ompi/mca/coll/gpu/nccl/Makefile.am
include ompi/rma/Makefile.am
include ompi/io/Makefile.am

plugin_LTLIBRARIES += ompi/mca_coll_gpu.la
ompi_mca_coll_gpu_la_SOURCES = $(coll_gpu_sources)
ompi_mca_coll_gpu_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
ompi_mca_coll_gpu_la_CFLAGS = $(PLUGIN_CFLAGS)
ompi_mca_coll_gpu_la_LDFLAGS = $(PLUGIN_LDFLAGS)
ompi_mca_coll_gpu_la_LIBADD = $(coll_gpu_libs)
