/* Asks the ompi_info on PATH about its Open MPI. */
#include "tools/ompi_info.h"

#include "tools/component_path.h"

#include <stdlib.h>
#include <string.h>

#define TIME_LIMIT_SECONDS 30

static process_result_t run(const char *program, const char *options)
{
    strings_t command = {0};
    strings_add_split(&command, program, " ");
    strings_add(&command, "--parsable");
    strings_add_split(&command, options, " ");
    process_result_t info = process_run(command.items, TIME_LIMIT_SECONDS);
    strings_free(&command);
    return info;
}

process_result_t ompi_info_run(const char *options)
{
    return run("ompi_info", options);
}

process_result_t ompi_info_run_bare(const char *options)
{
    return run("env " COMPONENT_PATH_VARIABLE "=/dev/null ompi_info", options);
}

/* ompi_info puts quotes around a value that holds a colon, and escapes nothing. */
static char *unquote(const char *value)
{
    size_t length = strlen(value);
    bool quoted = '"' == value[0] && NULL != strchr(value, ':') && '"' == value[length - 1];
    return must_have(quoted ? strndup(value + 1, length - 2) : strdup(value));
}

char *ompi_info_value(const process_result_t *info, const char *key)
{
    for (size_t i = 0; i < info->output.count; i++) {
        const char *rest = after_prefix(info->output.items[i], key);
        if (NULL != rest && ':' == rest[0]) {
            return unquote(rest + 1);
        }
    }
    return NULL;
}
