/* Random typed buffers whose signatures match. */
#include "test/mpi/datatypes/operand.h"

signature_t draw_signature(test_random_t *random, int most_bytes)
{
    signature_t signature = {.count = one_in(random, 2) ? 1 : 1 + below(random, 7)};
    int bytes = one_in(random, 3) ? most_bytes : (int) test_random_size(random, most_bytes);
    signature.recipe.bytes = 1 + bytes / signature.count;
    signature.recipe.signature = test_random_next(random);
    return signature;
}

twin_t draw_operand(test_random_t *random, signature_t signature, int freedom)
{
    test_memory_t kind = draw_memory(random);
    signature.recipe.odd =
        (freedom & OPERAND_MAY_BE_ODD) && !one_in(random, 3) && !test_memory_is_host(kind);
    signature.recipe.layout = test_random_next(random);
    signature.recipe.overlap = freedom & OPERAND_MAY_OVERLAP;
    signature.recipe.backward = freedom & OPERAND_MAY_GO_BACK;
    MPI_Datatype type = random_type(signature.recipe);
    if ((freedom & OPERAND_MAY_BE_DENSE) && one_in(random, 5)) {
        signature.count *= type_size(type);
        MPI_Type_free(&type);
        type = MPI_PACKED;
    }
    twin_t operand =
        twin_shifted(kind, type, signature.count, one_in(random, 3) ? below(random, 16) : 0);
    operand.odd = signature.recipe.odd;
    return operand;
}

void operand_free(twin_t *operand)
{
    if (MPI_PACKED != operand->type) {
        MPI_Type_free(&operand->type);
    }
    twin_free(operand);
}
