/* Tells test scripts about the driver: `probe gpus` counts GPUs, `probe emulated` is a test. */
#include "test/support/support.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const int gpus = test_gpu_count();
    if (2 == argc && 0 == strcmp(argv[1], "emulated")) {
        return test_emulated() ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    printf("%d\n", gpus);
    return EXIT_SUCCESS;
}
