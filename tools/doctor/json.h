/* Prints one JSON value on standard output. Every `key` is NULL outside an object. */
#ifndef OMPI_CUDA_TOOLS_DOCTOR_JSON_H
#define OMPI_CUDA_TOOLS_DOCTOR_JSON_H

#include <stdbool.h>

typedef struct {
    int depth;
    bool after_value;
} json_t;

/** `bracket` is '{' or '['. */
void json_open(json_t *json, const char *key, char bracket);

/** `bracket` is '}' or ']'. */
void json_close(json_t *json, char bracket);

/** NULL becomes null, and a byte that is not UTF-8 becomes U+FFFD. */
void json_string(json_t *json, const char *key, const char *text);

/** A negative number becomes null. */
void json_count(json_t *json, const char *key, long count);

void json_boolean(json_t *json, const char *key, bool value);

#endif
