/* The driver's life, its two devices and their memory. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>

CUresult driver_state = CUDA_ERROR_NOT_INITIALIZED;

static const pthread_mutex_t unlocked = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int driver_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void driver_unlock(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

static void shut_down(void)
{
    driver_state = CUDA_ERROR_DEINITIALIZED;
}

/* CUDA does not survive a fork. STANDIN_SURVIVE_FORK lets a test launch in the child anyway. */
static void after_fork(void)
{
    lock = unlocked;
    if (!getenv("STANDIN_SURVIVE_FORK"))
        driver_state = CUDA_ERROR_NOT_INITIALIZED;
}

static void start(void)
{
    tally_open();
    atexit(shut_down);
    pthread_atfork(NULL, NULL, after_fork);
    driver_state = CUDA_SUCCESS;
}

API cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!visible || *visible, CUDA_ERROR_NO_DEVICE);
    pthread_once(&once, start);
    tally_call(__func__);
    return driver_state;
}

API cuDriverGetVersion(int *version)
{
    REQUIRE(version, CUDA_ERROR_INVALID_VALUE);
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

API cuGetExportTable(const void **table, const CUuuid *id)
{
    (void)id;
    if (table)
        *table = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult device_check(const void *result, CUdevice device)
{
    TRY(driver_state);
    REQUIRE(result, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(device >= 0 && device < DEVICE_COUNT, CUDA_ERROR_INVALID_DEVICE);
    return CUDA_SUCCESS;
}

API cuDeviceGetCount(int *count)
{
    TRY(device_check(count, 0));
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

API cuDeviceGet(CUdevice *device, int ordinal)
{
    TRY(device_check(device, ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

API cuDeviceGetName(char *name, int size, CUdevice device)
{
    TRY(device_check(name, device));
    snprintf(name, size, "Stand-in GPU %c", 'A' + device);
    return CUDA_SUCCESS;
}

API cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    TRY(device_check(uuid, device));
    memset(uuid, 0xa0 + device, sizeof *uuid);
    return CUDA_SUCCESS;
}

API cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid(uuid, device);
}

API cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    };
    TRY(device_check(value, device));
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE);
    *value = values[attribute];
    return CUDA_SUCCESS;
}

static void *host_address(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static CUresult memory_check(void)
{
    TRY(driver_state);
    return context_check();
}

API cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    TRY(memory_check());
    REQUIRE(address && size, CUDA_ERROR_INVALID_VALUE);
    *address = (uintptr_t)calloc(1, size);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

API cuMemFree_v2(CUdeviceptr address)
{
    TRY(memory_check());
    free(host_address(address));
    return CUDA_SUCCESS;
}

API cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    TRY(memory_check());
    memcpy(host_address(to), from, size);
    return CUDA_SUCCESS;
}

API cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    TRY(memory_check());
    memcpy(to, host_address(from), size);
    return CUDA_SUCCESS;
}
