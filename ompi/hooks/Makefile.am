coll_gpu_sources += \
    ompi/hooks/arithmetic.c ompi/hooks/arithmetic.h \
    ompi/hooks/attach_buffer.c ompi/hooks/attach_buffer.h \
    ompi/hooks/compat.h \
    ompi/hooks/fast_box.c ompi/hooks/fast_box.h \
    ompi/hooks/first_contact.c ompi/hooks/first_contact.h \
    ompi/hooks/info_keys.c ompi/hooks/info_keys.h \
    ompi/hooks/io.c ompi/hooks/io.h \
    ompi/hooks/nvlink.c ompi/hooks/nvlink.h \
    ompi/hooks/ob1.c ompi/hooks/ob1.h \
    ompi/hooks/osc.c ompi/hooks/osc.h \
    ompi/hooks/pack.c ompi/hooks/pack.h \
    ompi/hooks/pack_crash.c ompi/hooks/pack_crash.h \
    ompi/hooks/pack_external.c ompi/hooks/pack_external.h \
    ompi/hooks/pack_replace.c ompi/hooks/pack_replace.h \
    ompi/hooks/partitioned.c ompi/hooks/partitioned.h \
    ompi/hooks/passing.c ompi/hooks/passing.h \
    ompi/hooks/pml.c ompi/hooks/pml.h \
    ompi/hooks/series.h \
    ompi/hooks/smcuda.c ompi/hooks/smcuda.h \
    ompi/hooks/stock.c ompi/hooks/stock.h \
    ompi/hooks/wait_all.c ompi/hooks/wait_all.h \
    ompi/hooks/world.c ompi/hooks/world.h
