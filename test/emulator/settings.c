#include "test/emulator/settings.h"

#include "test/emulator/call.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

void setting_refuse(const char *name, const char *value, const char *expected)
{
    complain("%s is \"%s\", but takes %s", name, value, expected);
    _exit(2);
}

size_t setting_number(const char *name, size_t fallback, size_t most)
{
    static const char units[] = "KMG";
    const char *value = getenv(name);
    if (!value || '\0' == *value) {
        return fallback;
    }

    char *end;
    const size_t number = strtoull(value, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char) *end)) : NULL;
    const int shift = unit ? 10 * (int) (unit - units + 1) : 0;
    if (unit) {
        end += 0 == strcasecmp(end + 1, "iB") ? 3 : 1;
    }
    if (!isdigit((unsigned char) *value) || *end || number > most >> shift) {
        char expected[64];
        snprintf(expected, sizeof(expected), "a whole number up to %zu", most);
        setting_refuse(name, value, expected);
    }
    return number << shift;
}
