/* What the readers of both file formats share: lines, names, numbers and errors. */
#ifndef OMPI_CUDA_RULES_READER_H
#define OMPI_CUDA_RULES_READER_H

#include "set.h"

#define RULES_MAGIC "ompi-cuda-rules"

/** A piece of the input, with no terminator. */
typedef struct {
    const char *start;
    size_t length;
} rules_text_t;

/** The arguments for "%.*s", cut short so that a message keeps its cause. */
#define RULES_QUOTE(text) ((text).length < 60 ? (int) (text).length : 60), (text).start

/** Every function that takes a reader and returns false or NULL has filled its error. */
typedef struct {
    const char *name; /* NULL leaves the place out of messages */
    rules_text_t rest;
    int line;
    rules_set_t *set;
    rules_error_t *error;
} rules_reader_t;

bool rules_read_native(rules_reader_t *reader);
bool rules_read_csv(rules_reader_t *reader);

/** Reports a cause at the current line. */
__attribute__((format(printf, 2, 3))) bool rules_fail(rules_reader_t *reader, const char *format,
                                                      ...);

/** Takes the next line that holds more than blanks and a comment. Empty at the end. */
rules_text_t rules_next_line(rules_reader_t *reader);

/** Takes up to `count` characters off the front. */
rules_text_t rules_take(rules_text_t *text, size_t count);

/** Takes the characters before the first of `stops`, or before a blank if `stops` has a space. */
rules_text_t rules_take_until(rules_text_t *text, const char *stops);

rules_text_t rules_trim(rules_text_t text);

/** Compares, ignoring letter case, blanks, `_` and `-`. */
bool rules_is(rules_text_t text, const char *name);

/** The index in a list that ends with NULL, or -1. */
int rules_find(rules_text_t text, const char *const *names);
int rules_find_collective(rules_text_t text);

/** As rules_find, but an unknown name is an error that lists the known ones. */
bool rules_read_name(rules_reader_t *reader, rules_text_t text, const char *what,
                     const char *const *names, int *index);
bool rules_read_collective(rules_reader_t *reader, rules_text_t text, int *collective);

/** Reads a whole number with an optional binary unit. `max` is `allowed.last`. */
bool rules_read_number(rules_reader_t *reader, rules_text_t text, const char *what,
                       rules_range_t allowed, uint64_t *number);

/** Appends a rule that starts on the current line and has no filter. */
rules_rule_t *rules_add_rule(rules_reader_t *reader);

#endif
