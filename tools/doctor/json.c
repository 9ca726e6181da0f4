/* Prints one JSON value on standard output. */
#include "tools/doctor/json.h"

#include <stdio.h>

static void start_value(json_t *json, const char *key)
{
    if (json->depth > 0) {
        printf("%s\n%*s", json->after_value ? "," : "", 2 * json->depth, "");
    }
    if (NULL != key) {
        printf("\"%s\": ", key);
    }
    json->after_value = true;
}

void json_open(json_t *json, const char *key, char bracket)
{
    start_value(json, key);
    putchar(bracket);
    json->depth++;
    json->after_value = false;
}

void json_close(json_t *json, char bracket)
{
    json->depth--;
    if (json->after_value) {
        printf("\n%*s", 2 * json->depth, "");
    }
    printf("%c%s", bracket, 0 == json->depth ? "\n" : "");
    json->after_value = true;
}

/* The length of the UTF-8 character at `text`, or 0 if it is none. */
static int character_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80) {
        return 1;
    }
    if (text[0] < 0xc0 || text[0] >= 0xf8) {
        return 0;
    }
    int length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    unsigned code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if (0x80 != (text[i] & 0xc0)) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void json_string(json_t *json, const char *key, const char *text)
{
    start_value(json, key);
    if (NULL == text) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    for (const unsigned char *at = (const unsigned char *) text; '\0' != *at;) {
        int length = character_length(at);
        if (0 == length || *at < ' ') {
            printf("\\u%04x", 0 == length ? 0xfffdU : *at);
        } else {
            printf("%s%.*s", '"' == *at || '\\' == *at ? "\\" : "", length, at);
        }
        at += length > 0 ? length : 1;
    }
    putchar('"');
}

void json_count(json_t *json, const char *key, long count)
{
    if (count < 0) {
        json_string(json, key, NULL);
        return;
    }
    start_value(json, key);
    printf("%ld", count);
}

void json_boolean(json_t *json, const char *key, bool value)
{
    start_value(json, key);
    fputs(value ? "true" : "false", stdout);
}
