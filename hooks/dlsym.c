/* Hooks dlsym for the names in the table, and dlclose. All other look-ups stay untouched. */
#include "discover.h"
#include "hook.h"
#include "linker/lookup.h"
#include "linker/relocations.h"
#include "linker/symbols.h"
#include "nvtx.h"
#include "record/core/caller_state.h"
#include "record/core/process.h"
#include "record/cuda/notes.h"
#include "wrappers.h"

#include <dlfcn.h>

/* This is returned in two registers. */
struct route {
    void *answer;
    dlsym_function *instead; /* If this is set, the hook jumps there. */
};

struct route dlsym_route(void *handle, const char *name, const void *caller);

/* glibc finds the scope for RTLD_NEXT and RTLD_DEFAULT by the return address, so the real dlsym
 * must be reached by a jump, at any optimisation level. */
#if defined(__x86_64__)
#define DLSYM_BODY                 \
    "endbr64\n"                    \
    "mov (%rsp), %rdx\n"           \
    "sub $24, %rsp\n"              \
    ".cfi_adjust_cfa_offset 24\n"  \
    "mov %rdi, (%rsp)\n"           \
    "mov %rsi, 8(%rsp)\n"          \
    "call dlsym_route\n"           \
    "mov (%rsp), %rdi\n"           \
    "mov 8(%rsp), %rsi\n"          \
    "add $24, %rsp\n"              \
    ".cfi_adjust_cfa_offset -24\n" \
    "test %rdx, %rdx\n"            \
    "jz 1f\n"                      \
    "jmp *%rdx\n"                  \
    "1: ret\n"
#else
#define DLSYM_BODY                 \
    "hint 34\n" /* bti c */        \
    "stp x29, x30, [sp, -32]!\n"   \
    ".cfi_adjust_cfa_offset 32\n"  \
    ".cfi_offset 29, -32\n"        \
    ".cfi_offset 30, -24\n"        \
    "mov x29, sp\n"                \
    "stp x0, x1, [sp, 16]\n"       \
    "mov x2, x30\n"                \
    "bl dlsym_route\n"             \
    "mov x16, x1\n"                \
    "cbz x16, 1f\n"                \
    "ldp x0, x1, [sp, 16]\n"       \
    "1: ldp x29, x30, [sp], 32\n"  \
    ".cfi_restore 29\n"            \
    ".cfi_restore 30\n"            \
    ".cfi_adjust_cfa_offset -32\n" \
    "cbz x16, 2f\n"                \
    "br x16\n"                     \
    "2: ret\n"
#endif

ASSEMBLY_FUNCTION(dlsym, DLSYM_BODY);

static void *find_default(const char *name, const struct object *caller)
{
    /* This lets a later dlsym hook answer, and makes glibc keep the library loaded. */
    void *found = linker_next_dlsym()(RTLD_DEFAULT, name);
    if (found)
        return found;
    dlerror();
    return linker_find_from(caller->path, name, NULL);
}

static void *find_next(const char *name, const struct object *caller)
{
    struct object object;
    size_t own = linker_own_position();
    void *global = linker_find(RTLD_NEXT, name, NULL);

    if (caller->position < own) {
        for (size_t from = caller->position + 1;
             object_from(from, &object) && object.position < own; from = object.position + 1) {
            void *found = linker_find_from(object.path, name, NULL);
            if (object_holds(&object, found))
                return found;
        }
        return global;
    }
    /* A later library that defines the name is an interposer. We have hooked its callers already.
     */
    void *found = linker_find_from(caller->path, name, NULL);
    return !object_holds(caller, found) && (!global || global == found) ? found : NULL;
}

/* Returns what the caller would get without kprof, or NULL if we cannot tell. */
static void *find_real(void *handle, const char *name, const void *caller)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        /* guard: search-the-handle */
        return linker_next_dlsym()(handle, name);
    struct object object = {.path = ""};
    bool in_object = object_at(caller, &object);
    if (handle == RTLD_DEFAULT)
        return find_default(name, &object);
    return in_object ? find_next(name, &object) : NULL;
}

__attribute__((noinline)) static void *answer(const struct hook *hook, void *handle,
                                              const char *name, const void *caller)
{
    KEEP_CALLER_STATE();
    void *real = process_setting(SETTING_DISABLE) ? NULL : find_real(handle, name, caller);
    if (!real)
        return NULL;
    if (!hook) {
        note_unhooked(name, 0);
        return real;
    }
    discover_libraries(hook->is_in_driver ? real : NULL);
    /* A linked caller may compare the answer with the address that it knows. */
    if (hook->is_in_driver && hook_export_can_serve(hook, real) &&
        real == linker_find(RTLD_NEXT, name, NULL) && !symbols_find_beside(caller, name))
        return hook_parts(hook).first_export;
    return hook_wrap(hook, real);
}

/* Our own look-ups are left alone, so that our ranges go straight to the tool. */
__attribute__((noinline)) static void *answer_nvtx(void *handle, const char *name,
                                                   const void *caller, void *(*intercept)(void *))
{
    KEEP_CALLER_STATE();
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || linker_is_ours(caller))
        return NULL;
    void *tool = linker_next_dlsym()(handle, name);
    return tool ? intercept(tool) : NULL;
}

/* This is needed even with recording off, because our exports still exist. */
__attribute__((noinline)) static void restore_variables_of(const void *caller)
{
    KEEP_CALLER_STATE();
    static THREAD_LOCAL size_t last; /* Position 0 is the program, which needs no repair. */
    struct object object;
    if (object_at(caller, &object) && object.position != last) {
        last = object.position;
        if (object.position > linker_own_position())
            relocations_restore_variables(&object, linker_is_export);
    }
}

__attribute__((noinline)) static void *answer_wrapped(void *handle, const char *name,
                                                      const void *caller)
{
    KEEP_CALLER_STATE();
    if (!wrappers_export(name)) {
        wrappers_check_name(name, caller);
        return NULL;
    }
    restore_variables_of(caller);
    void *real = process_setting(SETTING_CALLS) ? find_real(handle, name, caller) : NULL;
    return real ? wrappers_for_symbol(name, real) : NULL;
}

/* Tells whether the real dlsym would stop at one of our exports. If so, `*found` is the next one.
 * */
__attribute__((noinline)) static bool answer_past_exports(const char *name, const void *caller,
                                                          void **found)
{
    KEEP_CALLER_STATE();
    struct object object;
    if (!linker_next_sees_exports() || !object_at(caller, &object))
        return false;
    void *first = symbols_find(name, "KPROF", object.position + 1).first;
    if (!linker_is_export(first))
        return false;
    *found = find_next(name, &object);
    if (!*found)
        linker_fail_from(object.path, name);
    return true;
}

/* Before our constructor, a search of a whole scope may come from a sanitizer that is starting. */
EARLY static bool may_be_wrapped(void *handle)
{
    return linker_has_wrappers() &&
           ((handle != RTLD_DEFAULT && handle != RTLD_NEXT) || wrappers_have_begun());
}

EARLY static bool looks_like_cuda(const char *name)
{
    return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

EARLY struct route dlsym_route(void *handle, const char *name, const void *caller)
{
    const struct hook *hook = hook_named(name);
    if (hook || looks_like_cuda(name))
        restore_variables_of(caller);
    void *found = hook || hook_is_unknown_variant(name) ? answer(hook, handle, name, caller) : NULL;
    if (!found && !hook && may_be_wrapped(handle))
        found = answer_wrapped(handle, name, caller);
    if (same_text(name, NVTX_ENTRY_POINT))
        found = answer_nvtx(handle, name, caller, nvtx_intercept);
    else if (same_text(name, NVTX_EXTENSION_ENTRY_POINT))
        found = answer_nvtx(handle, name, caller, nvtx_intercept_extension);
    if (!found && handle == RTLD_NEXT && (hook || may_be_wrapped(handle)) &&
        answer_past_exports(name, caller, &found))
        return (struct route){found, NULL};
    /* A failure is left to the real dlsym, so that dlerror says what it would without us. */
    /* guard: dlsym-jumps */
    return (struct route){found, found ? NULL : linker_next_dlsym()};
}

/* Unlike dlopen, dlclose does not depend on who calls it. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    uint64_t before;
    {
        KEEP_CALLER_STATE();
        keep_python_loaded();
        before = objects_unloaded();
    }
    int result = linker_close(handle);
    objects_check_all();
    if (objects_unloaded() != before) {
        /* guard: drop-unloaded-bindings */
        hooks_drop_unloaded();
        wrappers_drop_unloaded();
    }
    return result;
}
