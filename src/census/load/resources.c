/* Finds the registers, memory and occupancy of each kernel. */
#include "census/load/resources.h"

#include "census/load/occupancy.h"

#include <math.h>

/* Equal resources get one address, in all processes. */
static struct resources *resources_of(struct reader *reader, const struct trace_resources *record)
{
    const struct trace_sm_limits *sm =
        trace_body(&reader->trace, record->sm_limits, TRACE_SM_LIMITS);
    struct resources resources = {*record, sm ? *sm : (struct trace_sm_limits){0}};
    resources.used.kernel = resources.used.sm_limits = resources.used.device = 0;
    union index_value *slot =
        SLOT(&reader->census->scratch->owned, digest_of(&resources, sizeof resources, 1));
    if (!slot->pointer)
        slot->pointer = memcpy(NEW(struct resources), &resources, sizeof resources);
    return slot->pointer;
}

static struct digest key_of(const struct variant *variant, int32_t device)
{
    return digest_of(&device, sizeof device, (uintptr_t)variant);
}

void read_resources(struct reader *reader)
{
    trace_each(ref, &reader->trace, TRACE_RESOURCES) {
        const struct trace_resources *record = trace_body(&reader->trace, ref, TRACE_RESOURCES);
        struct variant *variant = reader_variant(reader, record->kernel);
        if (!variant)
            continue;
        struct resources *resources = resources_of(reader, record);
        if (!variant->resources)
            variant->resources = resources;
        else if (variant->resources != resources)
            SLOT(&reader->resources, key_of(variant, record->device))->pointer = resources;
    }
}

/* A process that uses GPUs of several models has other resources on each. */
static const struct resources *resources_in(struct reader *reader, const struct activity *activity)
{
    const struct trace_stream *stream =
        reader->resources.count ? trace_body(&reader->trace, activity->cell->stream, TRACE_STREAM)
                                : NULL;
    const struct resources *on_device =
        stream ? index_pointer(&reader->resources, key_of(activity->variant, stream->device))
               : NULL;
    return on_device ? on_device : activity->variant->resources;
}

static uint64_t *launches_with(struct reader *reader, const struct kernel *kernel,
                               const struct config_count *config, const struct resources *resources)
{
    const uintptr_t key[] = {config - kernel->configs.items, (uintptr_t)resources};
    return position_of(reader->census, &kernel->resources, key, sizeof key);
}

/* One symbol may have many builds. The one that was launched most is the one to describe. */
void resources_add_launches(struct reader *reader, struct config_count *config,
                            const struct activity *activity)
{
    const struct kernel *kernel = activity->variant->kernel;
    const struct resources *resources = resources_in(reader, activity);
    if (!resources)
        return;
    if (!config->resources || config->resources == resources) {
        config->resources = resources;
        add_to(&config->launches_with_resources, activity->launches);
        return;
    }
    *launches_with(reader, kernel, config, config->resources) = config->launches_with_resources;
    uint64_t *launches = launches_with(reader, kernel, config, resources);
    add_to(launches, activity->launches);
    if (*launches > config->launches_with_resources) {
        config->resources = resources;
        config->launches_with_resources = *launches;
    }
}

void kernel_set_resources(struct kernel *kernel)
{
    const struct config_count *config = kernel->configs.count ? kernel->configs.items : NULL;
    if (!config || !config->resources)
        return;
    const uint32_t *block = config->config.block;
    uint64_t threads;
    if (__builtin_mul_overflow((uint64_t)block[0] * block[1], block[2], &threads))
        threads = 0;
    struct occupancy occupancy = occupancy_of(&config->resources->sm, &config->resources->used,
                                              threads, config->config.shared_bytes);
    kernel->resources = config->resources->used;
    kernel->occupancy = occupancy.blocks ? occupancy.fraction : NAN;
    kernel->occupancy_limit = occupancy_limit_name(occupancy.limit);
}
