/* What the accelerator says about pointers and devices. */
#include "test/unit/caller.h"

#include <sys/mman.h>

static void check_address(const void *address, int expected_device, uint64_t expected_flags)
{
    int device = 99;
    uint64_t flags = 99;
    CHECK_EQUAL(CALL(check_addr, address, &device, &flags), NO_DEVICE != expected_device);
    CHECK_EQUAL(device, expected_device);
    CHECK_EQUAL(flags, expected_flags);
}

CALLER_CASE(every_memory_kind_is_told_apart_on_every_gpu)
{
    const int own = own_gpu();
    for (int gpu = 0; gpu < test_gpu_count() && gpu < 2; gpu++) {
        for (test_memory_t kind = 0; kind < TEST_MEMORY_KINDS; kind++) {
            test_describe("%s memory of GPU %d", test_memory_name(kind), gpu);
            test_use_gpu(gpu);
            const test_buffer_t buffer = test_buffer(kind, 300 * KIB);
            test_use_gpu(own);
            const int device = test_memory_is_host(kind) ? NO_DEVICE : gpu;
            const uint64_t flags = TEST_MANAGED == kind ? MCA_ACCELERATOR_FLAGS_UNIFIED_MEMORY : 0;
            check_address(buffer.data, device, flags);
            check_address(buffer.data + buffer.size - 1, device, flags);
            test_buffer_free(&buffer);
        }
    }
}

/* Some of Open MPI's callers take a negative result for device memory. */
CALLER_CASE(special_and_unmapped_addresses_are_host_memory)
{
    static const char constant[] = "constant";
    const char on_stack = 0;
    void *unmapped = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_EQUAL(munmap(unmapped, MIB), 0);
    const void *addresses[] = {MPI_BOTTOM, MPI_IN_PLACE, constant,
                               &on_stack,  unmapped,     test_pointer(UINTPTR_MAX)};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        test_describe("address %p", addresses[i]);
        check_address(addresses[i], NO_DEVICE, 0);
    }
}

static void reused_address_is_classified_anew(void)
{
    test_random_t random = test_random(0);
    for (int round = 0; round < 60; round++) {
        const test_memory_t kind = test_random_below(&random, TEST_MEMORY_KINDS);
        const test_buffer_t buffer = test_buffer(kind, 2 * MIB);
        test_describe("round %d, %s memory", round, test_memory_name(kind));
        check_address(buffer.data, test_memory_is_host(kind) ? NO_DEVICE : own_gpu(),
                      TEST_MANAGED == kind ? MCA_ACCELERATOR_FLAGS_UNIFIED_MEMORY : 0);
        test_buffer_free(&buffer);
    }
}

CALLER_CASE(address_range_is_the_allocation_round_a_pointer)
{
    for (test_memory_t kind = 0; !test_memory_is_host(kind); kind++) {
        const test_buffer_t buffer = test_buffer(kind, 2 * MIB);
        char *base;
        size_t size;
        test_describe("%s memory", test_memory_name(kind));
        CHECK_CALL(get_address_range, NO_DEVICE, buffer.data + 77, (void **) &base, &size);
        CHECK(base <= buffer.data && buffer.data + 77 < base + size);
        if (TEST_DEVICE == kind || TEST_MANAGED == kind) {
            CHECK(base == buffer.data);
            CHECK_EQUAL(size, buffer.size);
        }
        test_buffer_free(&buffer);
    }
}

static opal_accelerator_buffer_id_t buffer_id(const void *address)
{
    opal_accelerator_buffer_id_t id;
    CHECK_CALL(get_buffer_id, NO_DEVICE, address, &id);
    return id;
}

CALLER_CASE(buffer_id_names_an_allocation_and_not_its_address)
{
    const test_buffer_t first = test_buffer(TEST_DEVICE, MIB);
    const opal_accelerator_buffer_id_t id = buffer_id(first.data);
    CHECK_EQUAL(buffer_id(first.data + MIB - 1), id);
    test_buffer_free(&first);

    const test_buffer_t second = test_buffer(TEST_DEVICE, MIB);
    CHECK(buffer_id(second.data) != id);
    test_buffer_free(&second);
}

static void current_device_follows_the_current_context(void)
{
    CUcontext own = test_current_context();
    int device;
    for (int gpu = 0; gpu < test_gpu_count() && gpu < 2; gpu++) {
        test_use_gpu(gpu);
        CHECK_CALL(get_device, &device);
        CHECK_EQUAL(device, gpu);
    }
    CHECK_CUDA(cuCtxSetCurrent(NULL));
    CHECK(OPAL_SUCCESS != CALL(get_device, &device) || NO_DEVICE == device);
    CHECK_CUDA(cuCtxSetCurrent(own));
}

static int attribute(CUdevice_attribute which, int gpu)
{
    int value;
    CHECK_CUDA(cuDeviceGetAttribute(&value, which, gpu));
    return value;
}

CALLER_CASE(pci_address_is_the_drivers)
{
    for (int gpu = 0; gpu < test_gpu_count(); gpu++) {
        opal_accelerator_pci_attr_t pci;
        memset(&pci, 0xff, sizeof(pci));
        CHECK_CALL(get_device_pci_attr, gpu, &pci);
        CHECK_EQUAL(pci.domain_id, attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, gpu));
        CHECK_EQUAL(pci.bus_id, attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, gpu));
        CHECK_EQUAL(pci.device_id, attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, gpu));
        CHECK_EQUAL(pci.function_id, 0);
    }
}

static void peer_access_is_the_drivers(void)
{
    int access = 99, expected;
    test_need_gpus(2);
    CHECK_CUDA(cuDeviceCanAccessPeer(&expected, 0, 1));
    CHECK_CALL(device_can_access_peer, &access, 0, 1);
    CHECK_EQUAL(access, expected);
}

static void device_that_does_not_exist_is_an_error(void)
{
    const int missing = test_gpu_count();
    opal_accelerator_pci_attr_t pci;
    int access;
    void *memory;
    test_allow_driver_failures();
    CHECK(OPAL_SUCCESS != CALL(get_device_pci_attr, missing, &pci));
    CHECK(OPAL_SUCCESS != CALL(device_can_access_peer, &access, 0, missing));
    CHECK(OPAL_SUCCESS != CALL(mem_alloc, missing, &memory, KIB));
}

#if SERIES_6
CALLER_CASE(device_count_is_the_drivers)
{
    int count;
    CHECK_CALL(num_devices, &count);
    CHECK_EQUAL(count, test_gpu_count());
}

CALLER_CASE(memory_bandwidth_is_in_gigabytes_a_second)
{
    const double transfers = 2e3 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 0);
    const double expected =
        transfers * attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 0) / 8e9;
    float bandwidth;
    CHECK_CALL(get_mem_bw, 0, &bandwidth);
    CHECK(expected > 0);
    CHECK_BETWEEN(bandwidth, 0.9 * expected, 1.1 * expected);
}

static void memory_kind_is_cuda_with_its_three_restrictors(void)
{
    static const char *const restrictors[] = {"host", "device", "managed"};
    ompi_memkind_t kind;
    unsigned seen = 0;
    opal_accelerator.get_memkind(&kind);
    CHECK_EQUAL(strcmp(kind.im_name, "cuda"), 0);
    CHECK_EQUAL(kind.im_num_restrictors, COUNT_OF(restrictors));
    /* Open MPI frees the strings. */
    free(kind.im_name);
    for (int i = 0; i < kind.im_num_restrictors; i++) {
        for (size_t known = 0; known < COUNT_OF(restrictors); known++) {
            seen |= (unsigned) (0 == strcmp(kind.im_restrictors[i], restrictors[known])) << known;
        }
        free(kind.im_restrictors[i]);
    }
    CHECK_EQUAL(seen, 7);
}
#endif

static void every_entry_of_the_table_is_filled(void)
{
    void *entries[SERIES_6 ? 33 : 17];
    CHECK_EQUAL(sizeof(opal_accelerator), sizeof(entries));
    memcpy((void *) entries, &opal_accelerator, sizeof(entries));
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        test_describe("entry %zu", i);
        CHECK(NULL != entries[i]);
    }
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(every_entry_of_the_table_is_filled),
        TEST_CASE(every_memory_kind_is_told_apart_on_every_gpu),
        TEST_CASE(special_and_unmapped_addresses_are_host_memory),
        TEST_CASE(reused_address_is_classified_anew),
        TEST_CASE(address_range_is_the_allocation_round_a_pointer),
        TEST_CASE(buffer_id_names_an_allocation_and_not_its_address),
        TEST_CASE(current_device_follows_the_current_context),
        TEST_CASE(pci_address_is_the_drivers),
        TEST_CASE(peer_access_is_the_drivers),
        TEST_CASE(device_that_does_not_exist_is_an_error),
#if SERIES_6
        TEST_CASE(device_count_is_the_drivers),
        TEST_CASE(memory_bandwidth_is_in_gigabytes_a_second),
        TEST_CASE(memory_kind_is_cuda_with_its_three_restrictors),
#endif
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
