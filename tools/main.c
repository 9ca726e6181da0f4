/* The ompi-cuda command: picks the subcommand. */
#include "ompi_cuda_config.h"

#include "tools/commands.h"
#include "tools/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"doctor", doctor_command, "run a small job, and report each fault with its cure"},
    {"env", env_command, "print the settings with which Open MPI finds the plug-ins"},
    {"bind", bind_command, "run a program with the nearest GPU as device 0"},
    {"topo", topo_command, "show the GPUs, and which one bind gives each rank"},
    {"rules", rules_command, "check, explain or plot a rule file"},
};

static void print_help(FILE *stream)
{
    fputs("Usage: ompi-cuda COMMAND [ARGUMENT]...\n"
          "Set up and check the CUDA plug-ins for Open MPI.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\n"
          "  --help     print this help; 'ompi-cuda COMMAND --help' describes a command\n"
          "  --version  print the version\n",
          stream);
}

static int run(int argc, char **argv)
{
    if (0 == strcmp(argv[0], "--help") || 0 == strcmp(argv[0], "-h")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (0 == strcmp(argv[0], "--version") || 0 == strcmp(argv[0], "-V")) {
        puts("ompi-cuda " OMPI_CUDA_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (0 == strcmp(argv[0], commands[i].name)) {
            return commands[i].run(argc, argv);
        }
    }
    complain("unknown %s %s\nTry 'ompi-cuda --help'.", '-' == argv[0][0] ? "option" : "command",
             argv[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    int status = run(argc - 1, argv + 1);
    if (0 != fflush(stdout) || ferror(stdout)) {
        complain("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
