/* Records loads and unloads of modules and libraries. */
#include "record/cuda/modules.h"

#include "linker/objects.h"
#include "names/origin.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/compiles.h"
#include "record/cuda/driver.h"
#include "record/cuda/image.h"
#include "record/cuda/image_file.h"
#include "record/cuda/repeats.h"

#include <string.h>

TABLE static struct index id_of_handle;
/* Maps each loaded module to its load's record, with the fork generation in the high 32 bits. */
TABLE static struct index load_of_id;
static module_id last_id;

module_id module_of(const void *handle)
{
    module_id module = index_number(&id_of_handle, digest_of_pointer(handle));
    return module_is_loaded(module) ? module : 0;
}

bool module_is_loaded(module_id module)
{
    return index_find(&load_of_id, digest_of_number(module));
}

trace_ref module_load(module_id module)
{
    uint64_t load = index_number(&load_of_id, digest_of_number(module));
    return load >> 32 == fork_generation() ? (trace_ref)load : 0;
}

/* NVIDIA's libraries unpack large images. Hashing one whole would take as long as loading it. */
static struct trace_image identify_on_heap(const void *image, const void *caller)
{
    struct object object;
    bool is_large = image_size(image) > IMAGE_SMALL;
    if (is_large && object_at(caller, &object) && names_is_cuda_library(object.path))
        return image_sample(image, IMAGE_UNBOUNDED, record_largest_output());
    return image_identify(image, IMAGE_UNBOUNDED);
}

/* An image inside a shared library is identified by its offset there, without being read. */
static struct trace_image identify(const void *image, const void *caller, const char **holder)
{
    image = image_unwrap(image);
    struct object object;
    if (!object_at(image, &object) || !object.from_file)
        return identify_on_heap(image, caller);
    *holder = object.path;
    const char *name = basename(object.path);
    return (struct trace_image){.digest =
                                    digest_of(name, strlen(name), (uintptr_t)image - object.base),
                                .format = image_format(image, IMAGE_UNBOUNDED)};
}

/* Gives the load that the module's kernels belong to. */
static trace_ref write_load(struct trace_load *load, const char *holder, const char *file)
{
    struct code_call call = {TRACE_LOAD, load->image.digest,
                             (uint64_t)load->function << 32 | load->image.format,
                             .event = &load->event};
    /* Failed loads have no image, and are told apart by their file and error. */
    if (load->event.result)
        call.code = digest_of_text(file ? file : "");
    trace_ref ref = repeats_count(&call);
    if (!ref) {
        if (call.flags & TRACE_REPEATS_ANY_CODE) {
            load->image = (struct trace_image){.format = load->image.format};
        } else {
            load->holder = define_text(holder);
            load->file = define_text(file);
        }
        ref = append(TRACE_LOAD, load, sizeof *load);
        repeats_remember(&call, ref);
    }
    if (!ref && !load->event.result && !load->event.paused)
        tally(TRACE_TALLY_LOST_LOADS, 1);
    return repeats_load_for_kernels(&call, ref);
}

void record_load(const struct timed_call *call, const char *function, const void *module,
                 const void *image, const char *file)
{
    KEEP_CALLER_STATE();
    struct trace_load load = {.event = timed_call_event(call)};
    const char *holder = NULL;
    if (module && image)
        load.image = identify(image, call->caller, &holder);
    else if (module && file)
        load.image = image_identify_file(file);

    LOCKED();
    record_retry_soon();
    load.function = define_text(function);
    trace_ref ref = write_load(&load, holder, file);
    if (module) {
        /* An earlier module with this handle ended with its context. We keep it if the driver has
         * no cuFuncGetName, since its kernels' names could not be found again. */
        if (LOAD(driver.function_name))
            index_remove(&load_of_id, digest_of_number(module_of(module)));
        remember_number(&id_of_handle, digest_of_pointer(module), ++last_id);
        remember_number(&load_of_id, digest_of_number(last_id),
                        ref | (uint64_t)fork_generation() << 32);
    }
}

void record_module_alias(const void *module, const void *library)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    remember_number(&id_of_handle, digest_of_pointer(module), module_of(library));
}

struct unload record_unload_begin(const void *module)
{
    epoch_advance();
    LOCKED();
    return (struct unload){module_of(module), calls_recorded(FAMILY_UNLOAD)};
}

void record_unload_end(struct unload unload, const void *module, int result)
{
    if (!call_is_innermost(FAMILY_UNLOAD, unload.calls_before) || result != 0 || !process_record())
        return;
    LOCKED();
    if (module_of(module) == unload.module)
        index_remove(&id_of_handle, digest_of_pointer(module));
    index_remove(&load_of_id, digest_of_number(unload.module));
    if (!context_is_paused())
        tally(TRACE_TALLY_UNLOADS, 1);
}
