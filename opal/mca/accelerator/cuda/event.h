/* The framework's events. Each is backed on first use, so making one needs no context. */
#ifndef OMPI_CUDA_EVENT_H
#define OMPI_CUDA_EVENT_H

#include "opal/mca/accelerator/cuda/driver.h"

#include "opal/mca/accelerator/accelerator.h"

int cuda_event_create(int device, opal_accelerator_event_t **result, bool for_ipc);
int cuda_event_record(int device, opal_accelerator_event_t *event,
                      opal_accelerator_stream_t *stream);
int cuda_event_query(int device, opal_accelerator_event_t *event);
int cuda_event_wait(int device, opal_accelerator_event_t *event, opal_accelerator_stream_t *stream);

int cuda_event_export(opal_accelerator_event_t *event, CUipcEventHandle *handle);
/** Constructs an event in the caller's storage, which OBJ_DESTRUCT closes. */
int cuda_event_import(const CUipcEventHandle *handle, opal_accelerator_event_t *event);

#endif
