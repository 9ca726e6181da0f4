/* Lines, names, numbers and errors, for the readers of both file formats. */
#include "reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const rules_collective_names[] = {"broadcast",     "reduce",    "allgather",
                                              "reducescatter", "allreduce", NULL};
const char *const rules_backend_names[] = {"direct", "staged", "nccl", "sharp", NULL};
const char *const rules_algorithm_names[] = {
    "tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat", NULL};
const char *const rules_protocol_names[] = {"ll", "ll128", "simple", NULL};

bool rules_fail(rules_reader_t *reader, const char *format, ...)
{
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    (void) vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    char *message = reader->error->message;
    const size_t size = sizeof reader->error->message;
    if (NULL == reader->name) {
        (void) snprintf(message, size, "%s", cause);
    } else if (0 == reader->line) {
        (void) snprintf(message, size, "%.480s: %s", reader->name, cause);
    } else {
        (void) snprintf(message, size, "%.480s:%d: %s", reader->name, reader->line, cause);
    }
    /* The input's control characters must not reach a terminal or split a log line. */
    for (char *c = message; '\0' != *c; c++) {
        if ((unsigned char) *c < ' ' || 0x7f == *c) {
            *c = '?';
        }
    }
    return false;
}

rules_text_t rules_take(rules_text_t *text, size_t count)
{
    rules_text_t taken = {text->start, count < text->length ? count : text->length};
    text->start += taken.length;
    text->length -= taken.length;
    return taken;
}

static bool starts_with(rules_text_t text, const char *prefix)
{
    return text.length >= strlen(prefix) && 0 == memcmp(text.start, prefix, strlen(prefix));
}

/* The length of the blank at the front, or 0. No-break spaces and byte order marks count. */
static size_t blank(rules_text_t text)
{
    if (starts_with(text, " ") || starts_with(text, "\t")) {
        return 1;
    }
    if (starts_with(text, "\xc2\xa0")) {
        return 2;
    }
    return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

rules_text_t rules_take_until(rules_text_t *text, const char *stops)
{
    const bool stop_at_blank = NULL != strchr(stops, ' ');
    rules_text_t rest = *text;
    while (rest.length > 0 && NULL == strchr(stops, *rest.start) &&
           !(stop_at_blank && blank(rest) > 0)) {
        rules_take(&rest, 1);
    }
    return rules_take(text, text->length - rest.length);
}

rules_text_t rules_trim(rules_text_t text)
{
    while (blank(text) > 0) {
        rules_take(&text, blank(text));
    }
    for (size_t tail = 1; tail <= 3 && tail <= text.length; tail++) {
        if (tail == blank((rules_text_t){text.start + text.length - tail, tail})) {
            text.length -= tail;
            tail = 0;
        }
    }
    return text;
}

rules_text_t rules_next_line(rules_reader_t *reader)
{
    while (reader->rest.length > 0) {
        reader->line++;
        rules_text_t line = rules_take_until(&reader->rest, "\r\n");
        rules_take(&reader->rest, starts_with(reader->rest, "\r\n") ? 2 : 1);
        line = rules_trim(rules_take_until(&line, "#"));
        if (line.length > 0) {
            return line;
        }
    }
    return reader->rest;
}

/* Not tolower, which follows the application's locale. */
static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool rules_is(rules_text_t text, const char *name)
{
    for (size_t i = 0; i < text.length; i++) {
        if (NULL == strchr("_- ", text.start[i])) {
            name += strspn(name, "_-");
            if (lower(text.start[i]) != lower(*name++)) {
                return false;
            }
        }
    }
    return '\0' == *name;
}

int rules_find(rules_text_t text, const char *const *names)
{
    for (int i = 0; NULL != names[i]; i++) {
        if (rules_is(text, names[i])) {
            return i;
        }
    }
    return -1;
}

int rules_find_collective(rules_text_t text)
{
    if (rules_is(text, "bcast")) {
        return RULES_BROADCAST;
    }
    return rules_is(text, "reduce_scatter_block") ? RULES_REDUCE_SCATTER
                                                  : rules_find(text, rules_collective_names);
}

bool rules_read_name(rules_reader_t *reader, rules_text_t text, const char *what,
                     const char *const *names, int *index)
{
    *index = rules_find(text, names);
    if (*index >= 0) {
        return true;
    }
    char known[160] = "";
    for (size_t i = 0; NULL != names[i]; i++) {
        size_t used = strlen(known);
        (void) snprintf(known + used, sizeof known - used, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    return rules_fail(reader, "unknown %s '%.*s'; use one of %s", what, RULES_QUOTE(text), known);
}

bool rules_read_collective(rules_reader_t *reader, rules_text_t text, int *collective)
{
    *collective = rules_find_collective(text);
    return *collective >= 0 ||
           rules_read_name(reader, text, "collective", rules_collective_names, collective);
}

/* The power of two that a unit stands for, or -1. */
static int unit_shift(rules_text_t unit)
{
    static const char *const letters[] = {"", "K", "M", "G", "T", "P", NULL};
    static const char *const words[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    if (NULL != memchr(unit.start, '-', unit.length)) {
        return -1;
    }
    int index = rules_find(unit, letters);
    return 10 * (index >= 0 ? index : rules_find(unit, words));
}

bool rules_read_number(rules_reader_t *reader, rules_text_t text, const char *what,
                       rules_range_t allowed, uint64_t *number)
{
    if (rules_is(text, "max")) {
        *number = allowed.last;
        return true;
    }
    const rules_wide_t too_large = (rules_wide_t) 1 << 64;
    rules_wide_t value = 0;
    rules_text_t unit = text;
    while (unit.length > 0 && *unit.start >= '0' && *unit.start <= '9') {
        int digit = *rules_take(&unit, 1).start - '0';
        value = value < too_large ? 10 * value + digit : value;
    }
    int shift = unit_shift(rules_trim(unit));
    if (unit.length == text.length || shift < 0) {
        return rules_fail(reader,
                          "bad number '%.*s' for %s; write it whole, in digits, with at most a "
                          "binary unit such as K, M, G or MiB",
                          RULES_QUOTE(text), what);
    }
    value <<= shift;
    if (value < allowed.first || value > allowed.last) {
        return rules_fail(reader, "%s must be from %" PRIu64 " to %" PRIu64 ", not '%.*s'", what,
                          allowed.first, allowed.last, RULES_QUOTE(text));
    }
    *number = (uint64_t) value;
    return true;
}

rules_rule_t *rules_add_rule(rules_reader_t *reader)
{
    rules_set_t *set = reader->set;
    if (RULES_MAX_RULES == set->count) {
        rules_fail(reader, "more than the limit of %d rules", RULES_MAX_RULES);
        return NULL;
    }
    rules_rule_t *rule = malloc(sizeof *rule);
    if (NULL == rule) {
        rules_fail(reader, "out of memory");
        return NULL;
    }
    *rule = (rules_rule_t){
        .choice = {.line = reader->line, .pipe_ops = RULES_ANY, .registered = RULES_ANY},
        .filter = {.nodes = RULES_EVERY_COUNT, .ranks_per_node = RULES_EVERY_COUNT},
    };
    set->rules[set->count++] = rule;
    return rule;
}
