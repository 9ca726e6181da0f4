## Each part of mca_coll_gpu.so appends to these.
coll_gpu_sources =
coll_gpu_libs =
include ompi/mca/coll/gpu/Makefile.am
include ompi/mca/coll/gpu/nccl/Makefile.am
