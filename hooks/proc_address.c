/* Hooks cuGetProcAddress, by which the runtime and most libraries reach the driver. */
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/core/process.h"
#include "record/cuda/notes.h"
#include "wrappers.h"

#include <cuda.h>
#include <string.h>

#define get_address_v1_PARAMS const char *symbol, void **function, int version, cuuint64_t flags
#define get_address_v1_ARGS symbol, function, version, flags
#define get_address_PARAMS get_address_v1_PARAMS, CUdriverProcAddressQueryResult *status
#define get_address_ARGS get_address_v1_ARGS, status

/* The first version has no `status`, and on x86-64 and AArch64 ignores a further argument. */
static const void *known_variant(struct call call, const char *symbol, cuuint64_t flags)
{
    void *known = NULL;
    CUdriverProcAddressQueryResult status;
    return ((int (*)(get_address_PARAMS))call.real)(symbol, &known, NEWEST_KNOWN_DRIVER, flags,
                                                    &status) == CUDA_SUCCESS
               ? known
               : NULL;
}

/* Judges by the name, for a function that is newer than the table. */
static bool may_change_counts(const char *symbol)
{
    static const char *const words[] = {"Launch", "apture",     "Instantiate", "GraphExec",
                                        "Load",   "Memcpy",     "Cpy",         "Memset",
                                        "Alloc",  "Synchronize"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strstr(symbol, words[i]))
            return !strstr(symbol, "Get");
    return false;
}

static int wrap_answer(struct call call, get_address_v1_PARAMS, int result)
{
    /* guard: hook-every-answer */
    if (result != CUDA_SUCCESS || !symbol || !function || !*function)
        return result;
    const struct hook *hook =
        hook_for_query(symbol, version, /* guard: per-thread-flag */ flags &
                                            CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    bool may_be_new = !hook && version > NEWEST_KNOWN_DRIVER && may_change_counts(symbol);
    if ((!hook && !may_be_new && !linker_has_wrappers()) || process_setting(SETTING_DISABLE))
        return result;

    KEEP_CALLER_STATE();
    if (may_be_new && !known_variant(call, symbol, flags))
        note_unhooked(symbol, version);
    if (!hook)
        *function = wrappers_for_driver(symbol, *function) ?: *function;
    else if (/* guard: known-variants-only */ version <= NEWEST_KNOWN_DRIVER ||
             known_variant(call, symbol, flags) == *function)
        *function = hook_wrap(hook, *function);
    else
        /* guard: note-newer-variant */
        note_unhooked(symbol, version);
    return result;
}

HANDLER(get_address_v1)
{
    return wrap_answer(call, get_address_v1_ARGS, FORWARD(get_address_v1));
}

HANDLER(get_address)
{
    return wrap_answer(call, get_address_v1_ARGS, FORWARD(get_address));
}

DRIVER_LOOKUP_HOOKS(DRIVER_HOOK)
