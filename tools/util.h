/* Messages, strings and lists for the ompi-cuda command. Running out of memory ends it. */
#ifndef OMPI_CUDA_TOOLS_UTIL_H
#define OMPI_CUDA_TOOLS_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define EXIT_USAGE 2
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/** Owns its strings. `items` is NULL when empty, and otherwise ends with NULL, as argv does. */
typedef struct {
    char **items;
    size_t count;
} strings_t;

/** Prints one "ompi-cuda: " line on standard error. */
void complain(const char *pattern, ...) PRINTF_LIKE(1);

/** Complains, points to the subcommand's help and returns EXIT_USAGE. */
int usage_error(const char *command, const char *pattern, ...) PRINTF_LIKE(2);

/** The usage error for getopt_long's result `option`, given an option string that starts "+:". */
int option_error(int option, char **argv);

/** Returns `memory` unless it is NULL. */
void *must_have(void *memory) __attribute__((returns_nonnull));

/** Returns `count` zeroed elements; `count` may be 0. */
void *new_array(size_t count, size_t size) __attribute__((returns_nonnull));

char *format(const char *pattern, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *format_list(const char *pattern, va_list arguments) __attribute__((returns_nonnull));

/** Returns what follows `prefix` in `text`, or NULL if `text` starts otherwise. */
const char *after_prefix(const char *text, const char *prefix);

/** Reads all of `text` as a decimal number from `least` to `most`. */
bool parse_number(const char *text, long least, long most, long *number);

void strings_add(strings_t *list, const char *text);
void strings_add_unique(strings_t *list, const char *text);

/** Adds the non-empty parts of `text`, which any of `separators` divide. */
void strings_add_split(strings_t *list, const char *text, const char *separators);

bool strings_contain(const strings_t *list, const char *text);
char *strings_join(const strings_t *list, const char *separator);
void strings_free(strings_t *list);

#endif
