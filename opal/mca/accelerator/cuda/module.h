/* The framework's function table, which differs between the Open MPI series. */
#ifndef OMPI_CUDA_MODULE_H
#define OMPI_CUDA_MODULE_H

#include "opal_config.h"

#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/cuda/context.h"
#include "opal/mca/accelerator/cuda/copy.h"
#include "opal/mca/accelerator/cuda/device.h"
#include "opal/mca/accelerator/cuda/event.h"
#include "opal/mca/accelerator/cuda/memory.h"
#include "opal/mca/accelerator/cuda/pointer.h"
#include "opal/mca/accelerator/cuda/stream.h"

extern opal_accelerator_base_module_t cuda_module;

#define CUDA_MODULE_COMMON_ENTRIES                                                                 \
    .check_addr = cuda_pointer_check, .get_address_range = cuda_pointer_range,                     \
    .get_buffer_id = cuda_pointer_buffer_id, .create_stream = cuda_stream_create,                  \
    .record_event = cuda_event_record, .query_event = cuda_event_query, .mem_copy = cuda_copy,     \
    .mem_copy_async = cuda_move_async, .mem_move = cuda_move, .mem_alloc = cuda_memory_allocate,   \
    .mem_release = cuda_memory_free, .host_register = cuda_memory_register,                        \
    .host_unregister = cuda_memory_unregister, .get_device = cuda_context_current_device,          \
    .get_device_pci_attr = cuda_device_pci, .device_can_access_peer = cuda_device_can_access_peer

#endif
