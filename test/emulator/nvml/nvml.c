/*
 * A libnvidia-ml.so.1 that knows nothing about any device. UCX's CUDA transports do not load
 * without one, and ask it only for link speeds and fabric membership.
 */

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 3
};

#define ALWAYS(name, result)                                                                       \
    int name(void)                                                                                 \
    {                                                                                              \
        return result;                                                                             \
    }

ALWAYS(nvmlInit_v2, SUCCESS)
ALWAYS(nvmlShutdown, SUCCESS)
ALWAYS(nvmlDeviceGetHandleByIndex_v2, NOT_SUPPORTED)
ALWAYS(nvmlDeviceGetFieldValues, NOT_SUPPORTED)
ALWAYS(nvmlDeviceGetGpuFabricInfo, NOT_SUPPORTED)
ALWAYS(nvmlDeviceGetNvLinkRemotePciInfo_v2, NOT_SUPPORTED)

const char *nvmlErrorString(int result)
{
    return SUCCESS == result ? "Success" : "Not Supported";
}
