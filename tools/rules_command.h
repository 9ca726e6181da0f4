/* The `ompi-cuda rules` command. */
#ifndef OMPI_CUDA_RULES_COMMAND_H
#define OMPI_CUDA_RULES_COMMAND_H

/** `argv[0]` is "rules". Returns the exit status. */
int rules_command(int argc, char **argv);

#endif
