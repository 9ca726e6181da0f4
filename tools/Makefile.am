## The ompi-cuda command, its manual pages and its tests.

bin_PROGRAMS += tools/ompi-cuda
tools_ompi_cuda_SOURCES = \
    tools/commands.h tools/main.c \
    tools/component_path.c tools/component_path.h \
    tools/env.c \
    tools/ompi_info.c tools/ompi_info.h \
    tools/process.c tools/process.h \
    tools/rules_check.c tools/rules_command.c tools/rules_plot.c \
    tools/rules_survey.c tools/rules_survey.h \
    tools/util.c tools/util.h
tools_ompi_cuda_CPPFLAGS = $(AM_CPPFLAGS) $(PATH_CPPFLAGS)
tools_ompi_cuda_LDADD = rules/librules.la
