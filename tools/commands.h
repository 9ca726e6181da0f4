/* The subcommands of ompi-cuda. Each takes its own name as argv[0] and returns the exit status. */
#ifndef OMPI_CUDA_TOOLS_COMMANDS_H
#define OMPI_CUDA_TOOLS_COMMANDS_H

int doctor_command(int argc, char **argv);
int env_command(int argc, char **argv);
int bind_command(int argc, char **argv);
int topo_command(int argc, char **argv);
int rules_command(int argc, char **argv);

#endif
