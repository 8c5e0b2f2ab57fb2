/* The driver's life and its two devices. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

CUresult driver_state = CUDA_ERROR_NOT_INITIALIZED;
static long busy_us;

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
    const char *busy = getenv("STANDIN_WAIT_US");
    busy_us = busy ? strtol(busy, NULL, 10) : 0;
    tally_open();
    has_queue = getenv("STANDIN_QUEUE");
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

/* STANDIN_WAIT_US is how long the device is still busy whenever the host waits for it. */
CUresult device_wait(void)
{
    struct timespec rest = {busy_us / 1000000, busy_us % 1000000 * 1000};
    while (busy_us && nanosleep(&rest, &rest) != 0)
        continue;
    return CUDA_SUCCESS;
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
    /* A process counts from the first device that it is shown. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    memset(uuid, 0xa0 + (visible ? (int)strtol(visible, NULL, 10) : 0) + device, sizeof *uuid);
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
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 64 << 10,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1 << 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    };
    TRY(device_check(value, device));
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE);
    *value = values[attribute];
    return CUDA_SUCCESS;
}
