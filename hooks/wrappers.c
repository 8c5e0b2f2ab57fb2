/* Decides which library calls and look-ups go to a generated wrapper, for --calls. */
#include "wrappers.h"

#include "base/span.h"
#include "binding.h"
#include "linker/symbols.h"
#include "names/origin.h"
#include "record/core/caller_state.h"
#include "record/core/process.h"
#include "record/cuda/notes.h"
#include "run/wrappers.h"

#include <pthread.h>
#include <string.h>

#define EACH_LIBRARY(library) \
    for (struct wrapped_library *library = all_libraries(); library; library = library->next)

static struct wrapped_library *libraries;
static bool has_begun;

static void find_libraries(void)
{
    KEEP_CALLER_STATE();
    const char *asked = process_setting(SETTING_DISABLE) || !process_setting(SETTING_CALLS)
                            ? NULL
                            : setting_text(SETTING_CALLS);
    struct object object;
    objects_update();
    for (size_t from = 0; object_from(from, &object); from = object.position + 1) {
        struct wrapped_library *library = symbols_find_in(&object, WRAPPER_LIBRARY_SYMBOL, NULL);
        if (!library)
            continue;
        library->is_asked_for = asked && wrappers_asked_for(asked, library->name);
        library->next = libraries;
        libraries = library;
        if (library->is_asked_for)
            note_wrappers(library->name, library->soname, TRACE_WRAPPERS_READY);
    }
}

static struct wrapped_library *all_libraries(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (linker_has_wrappers())
        pthread_once(&once, find_libraries);
    return libraries;
}

static const struct wrapped_library *library_of(const struct wrapped_function *function)
{
    EACH_LIBRARY(library)
        if ((uintptr_t)function - (uintptr_t)library->functions < library->count * sizeof *function)
            return library;
    return NULL;
}

static bool is_loaded(const char *name)
{
    EACH_LIBRARY(library)
        if (strcmp(library->name, name) == 0)
            return true;
    return false;
}

void wrappers_begin(void)
{
    KEEP_CALLER_STATE();
    bool wants_calls = process_setting(SETTING_CALLS) && !process_setting(SETTING_DISABLE);
    const char *self = wants_calls ? linker_own_path() : NULL;
    if (self)
        note_missing_wrappers(self, is_loaded);
    wrappers_check_versions();
    STORE_RELEASE(has_begun, true);
}

EARLY bool wrappers_have_begun(void)
{
    return LOAD_ACQUIRE(has_begun);
}

/* Tells whether the object has the version that the wrappers are for. Notes any other version. */
static bool fits(const struct wrapped_library *library, const struct object *object)
{
    const char *soname = symbols_soname(object, (char[OBJECT_NAME_SIZE]){0});
    enum wrappers_fit fit = wrappers_fit(library->soname, soname);
    if (fit == WRAPPERS_OTHER_MAJOR)
        note_wrappers(library->name, soname, TRACE_WRAPPERS_OTHER_MAJOR);
    return fit == WRAPPERS_FIT;
}

/* Tells whether the library has symbol versions that we do not export. One function decides. */
static bool has_own_versions(const struct wrapped_library *library, const struct object *object)
{
    for (size_t i = 0; i < library->count; i++) {
        const char *name = library->functions[i].function.name;
        if (symbols_find_in(object, name, NULL))
            return !symbols_find_in(object, name, library->soname);
    }
    return false;
}

static bool has_hook(const char *name)
{
    return linker_is_ours(symbols_find(name, "KPROF", linker_own_position()).first);
}

/* Notes the first function of each library that the program wants and our headers did not have. */
static void note_if_unwrapped(const char *name)
{
    struct object object;
    EACH_LIBRARY(library)
        /* Public names start as the library's own does: cuInit and cudaMalloc share only this. */
        if (library->is_asked_for && !LOAD(library->lacks_wrappers) &&
            strncmp(name, library->stem + strlen("lib"), 2) == 0 && !wrappers_export(name) &&
            !span_is_one_of(span_of(name), library->left_out) &&
            object_named(library->soname, &object) && symbols_find_in(&object, name, NULL) &&
            !has_hook(name)) {
            STORE(library->lacks_wrappers, true);
            note_wrappers(library->name, name, TRACE_WRAPPERS_UNKNOWN_FUNCTION);
        }
}

/* NVIDIA's libraries also call each other's private functions. */
static bool uses_only_public_names(const struct object *object)
{
    return !names_is_cuda_library(object->path) && !strstr(object->name, "libcuda") &&
           !strstr(object->name, "libcupti") && !strstr(object->name, "libnv");
}

void wrappers_check_name(const char *name, const void *caller)
{
    struct object object;
    if (process_setting(SETTING_CALLS) && object_at(caller, &object) &&
        uses_only_public_names(&object))
        note_if_unwrapped(name);
}

static void check_imports(void)
{
    static size_t next;
    struct object object;
    for (size_t from = LOAD(next); object_from(from, &object); from = object.position + 1) {
        if (uses_only_public_names(&object))
            symbols_each_import(&object, note_if_unwrapped);
        STORE(next, object.position + 1);
    }
}

void wrappers_check_versions(void)
{
    static uint64_t last_loaded;
    if (!all_libraries())
        return;
    uint64_t loaded = objects_update();
    if (__atomic_exchange_n(&last_loaded, loaded, __ATOMIC_RELAXED) == loaded)
        return;
    struct object object;
    EACH_LIBRARY(library)
        for (size_t from = 0;
             library->is_asked_for && object_named_from(library->stem, from, &object);
             from = object.position + 1)
            if (fits(library, &object) && has_own_versions(library, &object))
                note_wrappers(library->name, library->soname, TRACE_WRAPPERS_OWN_VERSIONS);
    if (process_setting(SETTING_CALLS))
        check_imports();
}

/* Returns NULL unless calls to `real` should be recorded, and safely can be. */
static void *wrapper_for(const struct wrapped_library *library, struct wrapped_function *function,
                         void *real)
{
    struct object object;
    if (!library->is_asked_for || !object_at(real, &object) || !fits(library, &object))
        return NULL;
    if (STORE_IF(function->real, NULL, real) || LOAD(function->real) == real)
        return function->wrapper;
    note_wrappers(library->name, object.name, TRACE_WRAPPERS_SECOND_COPY);
    return NULL;
}

static long missing_with_no_status(void)
{
    return 0;
}

__attribute__((noinline)) static void *bind_caller(struct wrapped_function *function, size_t export,
                                                   const void *caller)
{
    KEEP_CALLER_STATE();
    void *missing =
        function->statuses ? (void *)function->statuses->missing : missing_with_no_status;
    const struct wrapped_library *library = library_of(function);
    /* With no list of objects we have not found our libraries, but the call must still arrive. */
    if (!library)
        return linker_find_from("", function->function.name, NULL) ?: missing;
    struct reference reference = {function->function.name, library->stem,
                                  export == WRAPPED_WITH_VERSION ? library->soname : NULL,
                                  function};
    struct binding binding = binding_resolve(&reference, caller);
    if (!binding.real) {
        note_wrappers(library->name, reference.name, TRACE_WRAPPERS_LACKING);
        return missing;
    }
    void *wrapper = wrapper_for(library, function, binding.real);
    binding.real = wrapper ? wrapper : binding.real;
    binding_publish(&function->bindings[export], binding);
    return binding.real;
}

void *wrappers_route(uintptr_t stub, const void *caller)
{
    size_t export = stub % sizeof(struct wrapped_function) / 8;
    struct wrapped_function *function = (struct wrapped_function *)(stub - 8 * export);
    EACH_BINDING(binding, LOAD_ACQUIRE(function->bindings[export]))
        if (likely(binding_serves(binding, caller)))
            return LOAD(binding->real);
    return bind_caller(function, export, caller);
}

/* Returns the first function whose name is not before `name`, or the end of the table. */
static struct wrapped_function *first_from(const struct wrapped_library *library, const char *name)
{
    size_t low = 0;
    for (size_t high = library->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(library->functions[middle].function.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &library->functions[low];
}

static struct wrapped_function *function_named(const struct wrapped_library *library,
                                               const char *name)
{
    struct wrapped_function *function = first_from(library, name);
    return function < library->functions + library->count &&
                   strcmp(function->function.name, name) == 0
               ? function
               : NULL;
}

bool wrappers_export(const char *name)
{
    EACH_LIBRARY(library)
        if (function_named(library, name))
            return true;
    return false;
}

void *wrappers_for_symbol(const char *name, void *real)
{
    EACH_LIBRARY(library) {
        struct wrapped_function *function = function_named(library, name);
        void *wrapper = function ? wrapper_for(library, function, real) : NULL;
        if (wrapper)
            return wrapper;
    }
    return NULL;
}

void *wrappers_around(const char *name, void *real)
{
    EACH_LIBRARY(library) {
        struct wrapped_function *function =
            library->is_asked_for ? function_named(library, name) : NULL;
        if (function && LOAD(function->real) == real)
            return function->wrapper;
        if (function) {
            KEEP_CALLER_STATE();
            return wrapper_for(library, function, real) ?: real;
        }
    }
    return real;
}

/* The driver answers with its exported functions, so the address tells the variant. */
void *wrappers_for_driver(const char *plain_name, void *real)
{
    size_t length = strlen(plain_name);
    EACH_LIBRARY(library) {
        for (struct wrapped_function *function = first_from(library, plain_name);
             library->is_asked_for && function < library->functions + library->count &&
             strncmp(function->function.name, plain_name, length) == 0;
             function++) {
            const char *name = function->function.name;
            if ((!name[length] || name[length] == '_') && symbols_find_beside(real, name) == real)
                return wrapper_for(library, function, real);
        }
    }
    return NULL;
}

void wrappers_drop_unloaded(void)
{
    EACH_LIBRARY(library) {
        for (struct wrapped_function *function = library->functions;
             function < library->functions + library->count; function++) {
            bool is_gone = LOAD(function->real) && !object_exists_at(LOAD(function->real));
            for (size_t export = 0; export < WRAPPED_EXPORT_COUNT; export ++)
                bindings_drop(LOAD_ACQUIRE(function->bindings[export]), is_gone);
            if (is_gone)
                __atomic_store_n(&function->real, NULL, __ATOMIC_SEQ_CST);
        }
    }
}
