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

void resources_add_launches(struct reader *reader, struct config_count *config,
                            const struct activity *activity)
{
    struct kernel *kernel = activity->variant->kernel;
    const struct resources *resources = resources_in(reader, activity);
    struct resource_count *count = kernel->by_resources.items;
    if (!count || count->resources != resources)
        count = FIND_OR_APPEND(reader->census, &kernel->by_resources, resources);
    count->resources = resources;
    add_to(&count->launches, activity->launches);
    if (resources && activity->launches > config->largest_batch) {
        config->resources = resources;
        config->largest_batch = activity->launches;
    }
}

static struct occupancy occupancy_with(const struct trace_launch_config *config,
                                       const struct resources *resources)
{
    uint64_t threads;
    if (__builtin_mul_overflow((uint64_t)config->block[0] * config->block[1], config->block[2],
                               &threads))
        threads = 0;
    return occupancy_of(&resources->sm, &resources->used, threads, config->shared_bytes);
}

void kernel_set_resources(struct kernel *kernel)
{
    struct resource_count most = {0};
    vector_each(count, &kernel->by_resources)
        if (count->resources && count->launches > most.launches)
            most = *count;
    struct occupancy occupancy = {0};
    memset(&kernel->resources, 0xff, sizeof kernel->resources);
    if (most.resources && kernel->configs.count) {
        /* We take the most launched configuration that this build is known to have run with. */
        const struct config_count *config = kernel->configs.items;
        for (size_t i = kernel->configs.count; i-- > 0;)
            if (kernel->configs.items[i].resources == most.resources)
                config = &kernel->configs.items[i];
        kernel->resources = most.resources->used;
        occupancy = occupancy_with(&config->config, most.resources);
    }
    kernel->occupancy = occupancy.blocks ? occupancy.fraction : NAN;
    kernel->occupancy_limit = occupancy_limit_name(occupancy.limit);
}
