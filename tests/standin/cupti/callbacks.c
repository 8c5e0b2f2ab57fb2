/* The stand-in CUPTI's one subscriber, and its callbacks. */
#include "standin.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *user;
    bool driver[CUPTI_DRIVER_TRACE_CBID_SIZE], resource[CUPTI_CBID_RESOURCE_SIZE];
} subscriber;

__thread uint32_t correlation;
__thread bool is_in_resource_callback;
static uint32_t last_correlation;

static CUpti_CallbackId id_of(const char *function)
{
#define TRY(name)                     \
    if (strcmp(function, #name) == 0) \
        return CUPTI_DRIVER_TRACE_CBID_##name;
#define TRY_BOTH(name) TRY(name) TRY(name##_ptsz)
    TRY_BOTH(cuLaunchKernel)
    TRY_BOTH(cuLaunchKernelEx)
    TRY_BOTH(cuLaunchCooperativeKernel)
    TRY_BOTH(cuGraphLaunch)
    TRY(cuLaunchCooperativeKernelMultiDevice)
    TRY(cuLaunch)
    TRY(cuLaunchGrid)
    TRY(cuLaunchGridAsync)
    abort();
}

static void call_back(const char *function, CUpti_ApiCallbackSite site)
{
    static __thread uint64_t scratch;
    CUpti_CallbackId id = id_of(function);
    CUpti_CallbackData data = {.callbackSite = site,
                               .functionName = function,
                               .correlationData = &scratch,
                               .correlationId = correlation};
    CUpti_CallbackFunc callback = subscriber.callback;
    if (callback && subscriber.driver[id])
        callback(subscriber.user, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void enter(const char *function)
{
    /* Other calls take ids too, so those of launches have gaps. */
    correlation = __atomic_add_fetch(&last_correlation, 3, __ATOMIC_RELAXED);
    activity_launching();
    call_back(function, CUPTI_API_ENTER);
}

static void leave(const char *function)
{
    call_back(function, CUPTI_API_EXIT);
}

static void context_ending(CUcontext context)
{
    CUpti_CallbackId id = CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING;
    is_in_resource_callback = true;
    if (subscriber.callback && subscriber.resource[id])
        subscriber.callback(subscriber.user, CUPTI_CB_DOMAIN_RESOURCE, id,
                            &(CUpti_ResourceData){.context = context});
    is_in_resource_callback = false;
    activity_context_ended(context);
}

bool attach(void)
{
    static const struct observer ours = {enter, leave, activity_kernel, context_ending,
                                         activity_memcpy};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*get_table)(const void **, const void *) =
        driver ? dlsym(driver, "cuGetExportTable") : NULL;
    const struct observer **slot;
    if (!get_table || get_table((const void **)&slot, OBSERVER_TABLE_ID) != CUDA_SUCCESS)
        return false;
    if (*slot != &ours)
        atexit(activity_stop);
    *slot = &ours;
    return true;
}

/* STANDIN_CUPTI_VERSION makes it a CUPTI of another time. */
API cuptiGetVersion(uint32_t *version)
{
    const char *other = getenv("STANDIN_CUPTI_VERSION");
    *version = other ? strtoul(other, NULL, 10) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                             void *user)
{
    if (!attach())
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (subscriber.callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = (struct CUpti_Subscriber_st){.callback = callback, .user = user};
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

static bool has_used_v1;

API cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user)
{
    has_used_v1 = true;
    return subscribe(handle, callback, user);
}

#if CUPTI_API_VERSION >= 130500
API cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *user,
                      CUpti_SubscriberParams *params)
{
    if (has_used_v1 && params && params->allowMultipleSubscribers)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return subscribe(handle, callback, user);
}
#endif

API cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    if (handle != &subscriber || !subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber.callback = NULL;
    return CUPTI_SUCCESS;
}

API cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                        CUpti_CallbackId id)
{
    if (handle != &subscriber || !subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        subscriber.driver[id] = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id < CUPTI_CBID_RESOURCE_SIZE)
        subscriber.resource[id] = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}
