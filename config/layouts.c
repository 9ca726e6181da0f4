/* Run by configure: prints each class whose size in the headers differs from the library's, as
 * its name and the number of bytes that the library has more. */
#include "layouts.h"

#include <stdio.h>

#define COMPARE(type) compare(#type, (long) OBJ_CLASS(type)->cls_sizeof, (long) sizeof(type));

static void compare(const char *name, long in_library, long in_headers)
{
    if (in_library != in_headers) {
        printf("%s %ld\n", name, in_library - in_headers);
    }
}

int main(void)
{
    OMPI_CUDA_CHECKED_CLASSES(COMPARE)
    return 0;
}
