/* Messages, strings and lists for the ompi-cuda command. */
#include "tools/util.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *format_list(const char *pattern, va_list arguments)
{
    char *text;
    return must_have(vasprintf(&text, pattern, arguments) < 0 ? NULL : text);
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

void complain(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    fprintf(stderr, "ompi-cuda: %s\n", text);
    free(text);
}

int usage_error(const char *command, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    complain("%s\nTry 'ompi-cuda %s --help'.", text, command);
    free(text);
    return EXIT_USAGE;
}

int option_error(int option, char **argv)
{
    if (':' == option) {
        return usage_error(argv[0], "%s needs a value", argv[optind - 1]);
    }
    if (0 != optopt && NULL == after_prefix(argv[optind - 1], "--")) {
        return usage_error(argv[0], "unknown option -%c", optopt);
    }
    return usage_error(argv[0], "unknown option %s", argv[optind - 1]);
}

void *must_have(void *memory)
{
    if (NULL == memory) {
        fputs("ompi-cuda: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *new_array(size_t count, size_t size)
{
    return must_have(calloc(count > 0 ? count : 1, size));
}

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return 0 == strncmp(text, prefix, length) ? text + length : NULL;
}

bool parse_number(const char *text, long least, long most, long *number)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (0 != errno || end == text || '\0' != *end || value < least || value > most) {
        return false;
    }
    *number = value;
    return true;
}

void strings_add(strings_t *list, const char *text)
{
    list->items = must_have(reallocarray(list->items, list->count + 2, sizeof(char *)));
    list->items[list->count++] = must_have(strdup(text));
    list->items[list->count] = NULL;
}

void strings_add_unique(strings_t *list, const char *text)
{
    if (!strings_contain(list, text)) {
        strings_add(list, text);
    }
}

void strings_add_split(strings_t *list, const char *text, const char *separators)
{
    char *copy = must_have(strdup(text));
    char *rest;
    for (char *part = strtok_r(copy, separators, &rest); NULL != part;
         part = strtok_r(NULL, separators, &rest)) {
        strings_add(list, part);
    }
    free(copy);
}

bool strings_contain(const strings_t *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (0 == strcmp(list->items[i], text)) {
            return true;
        }
    }
    return false;
}

char *strings_join(const strings_t *list, const char *separator)
{
    char *text = NULL;
    size_t length;
    FILE *stream = must_have(open_memstream(&text, &length));
    for (size_t i = 0; i < list->count; i++) {
        fprintf(stream, "%s%s", i > 0 ? separator : "", list->items[i]);
    }
    fclose(stream);
    return must_have(text);
}

void strings_free(strings_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (strings_t){0};
}
