/* Open MPI's search path for plug-ins. */
#include "tools/component_path.h"

#include "tools/util.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

char *component_directory_obstacle(const char *directory)
{
    DIR *listing = opendir(directory);
    if (NULL == listing) {
        return format("%s: %s", directory, strerror(errno));
    }

    char *obstacle = NULL;
    const struct dirent *entry;
    while (NULL == obstacle && NULL != (entry = readdir(listing))) {
        struct stat status;
        if (0 != fstatat(dirfd(listing), entry->d_name, &status, 0)) {
            obstacle = format("%s/%s: %s", directory, entry->d_name,
                              ENOENT == errno ? "dangling link" : strerror(errno));
        }
    }
    closedir(listing);
    return obstacle;
}
