## The NCCL tuner plugin. It links neither NCCL nor MPI.

lib_LTLIBRARIES += nccl-tuner/libnccl-tuner-regions.la
nccl_tuner_libnccl_tuner_regions_la_SOURCES = nccl-tuner/abi.h nccl-tuner/tuner.c
nccl_tuner_libnccl_tuner_regions_la_CFLAGS = $(PLUGIN_CFLAGS)
nccl_tuner_libnccl_tuner_regions_la_LDFLAGS = -module -avoid-version
nccl_tuner_libnccl_tuner_regions_la_LIBADD = rules/librules.la
