coll_gpu_sources += ompi/io/io.h ompi/io/select.c \
    ompi/io/access.c ompi/io/access.h \
    ompi/io/file.c ompi/io/file.h
