/* Open MPI's search path for plug-ins. */
#ifndef OMPI_CUDA_TOOLS_COMPONENT_PATH_H
#define OMPI_CUDA_TOOLS_COMPONENT_PATH_H

/*
 * Open MPI reads each parameter under two names, and the one with the project's prefix wins. mpirun
 * copies the short name into PMIx, which then tries to load our plug-ins, and Debian 13's PMIx
 * overwrites it in the ranks. Neither touches the long name, and mpirun sends it to every node.
 */
#define COMPONENT_PATH_VARIABLE "OMPI_MCA_opal_mca_base_component_path"
#define COMPONENT_PATH_SHORT_VARIABLE "OMPI_MCA_mca_base_component_path"

/** Open MPI's own words for the directories that it searches by default. */
#define COMPONENT_PATH_DEFAULT "SYSTEM_DEFAULT:USER_DEFAULT"

/**
 * Open MPI silently ends its search at a directory that it cannot list, or that has an entry that
 * it cannot stat. Returns "FILE: REASON" for such a directory, else NULL. The caller frees it.
 */
char *component_directory_obstacle(const char *directory);

#endif
