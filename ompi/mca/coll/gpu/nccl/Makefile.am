## The rules' choice of back end, and the NCCL back end.

coll_gpu_sources += \
    ompi/mca/coll/gpu/nccl/backend.c ompi/mca/coll/gpu/nccl/backend.h \
    ompi/mca/coll/gpu/nccl/parameters.c ompi/mca/coll/gpu/nccl/parameters.h \
    ompi/mca/coll/gpu/nccl/shape.c ompi/mca/coll/gpu/nccl/shape.h \
    ompi/mca/coll/gpu/nccl/team.h
coll_gpu_libs += rules/librules.la

if HAVE_NCCL
## A library of its own, because nccl.h needs its own flags.
noinst_LTLIBRARIES += ompi/mca/coll/gpu/nccl/libteam.la
coll_gpu_libs += ompi/mca/coll/gpu/nccl/libteam.la
ompi_mca_coll_gpu_nccl_libteam_la_SOURCES = \
    ompi/mca/coll/gpu/nccl/agree.c ompi/mca/coll/gpu/nccl/agree.h \
    ompi/mca/coll/gpu/nccl/library.c ompi/mca/coll/gpu/nccl/library.h \
    ompi/mca/coll/gpu/nccl/operation.c ompi/mca/coll/gpu/nccl/operation.h \
    ompi/mca/coll/gpu/nccl/setup.c ompi/mca/coll/gpu/nccl/setup.h \
    ompi/mca/coll/gpu/nccl/team.c
ompi_mca_coll_gpu_nccl_libteam_la_CPPFLAGS = $(PLUGIN_CPPFLAGS) $(NCCL_CPPFLAGS)
ompi_mca_coll_gpu_nccl_libteam_la_CFLAGS = $(PLUGIN_CFLAGS)
else
coll_gpu_sources += ompi/mca/coll/gpu/nccl/without_nccl.c
endif

include test/nccl/Makefile.am
