/* Reading the CUEMU_ variables. A value that cannot be read ends the process with a message. */
#ifndef CUEMU_SETTINGS_H
#define CUEMU_SETTINGS_H

#include <stddef.h>

/** A whole number up to `most`, which may end in K, M or G (powers of 1024, `iB` optional). */
size_t setting_number(const char *name, size_t fallback, size_t most);

_Noreturn void setting_refuse(const char *name, const char *value, const char *expected);

#endif
