/* Loads libunwind, and makes it safe to use inside the profiled program. */
#include "record/stacks/unwinder.h"

#include "linker/fork_gate.h"
#include "linker/lookup.h"
#include "linker/relocations.h"
#include "record/core/define.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <libunwind.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TEXT_OF(name) #name
#define SYMBOL_OF(macro) TEXT_OF(macro)

enum {
    PAGE = 4096,
    KNOWN_PAGES = 4,
    MOST_WATCHED = 1024
};

typedef int walker(void **addresses, int room);

static walker *walk;
static __typeof__(((unw_accessors_t *)0)->access_mem) libunwind_access;

static THREAD_LOCAL struct {
    bool is_walking;
    uintptr_t readable_pages[KNOWN_PAGES]; /* a cache, since most walks probe the stack's top */
} walks;

static struct watched {
    uintptr_t start;
    uint64_t identity, fingerprint;
} watched[MOST_WATCHED];
static size_t watched_count;
static uint64_t unloads_checked, code_version;

/* Linux reads the signal mask before it rejects the invalid operation, so this changes nothing. */
static bool is_readable(uintptr_t address)
{
    uintptr_t page = address / PAGE * PAGE;
    uintptr_t *known = &walks.readable_pages[page / PAGE % KNOWN_PAGES];
    if (page && page == *known && address - page <= PAGE - sizeof(unw_word_t))
        return true;
    if (!page || syscall(SYS_rt_sigprocmask, ~0, address, NULL, sizeof(unw_word_t)) != -1 ||
        errno == EFAULT)
        return false;
    *known = page;
    return true;
}

/* libunwind tests an address by writing it to a pipe that it keeps. If the program closed and
 * reused those descriptors, libunwind would read, write and close the program's files. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *cursor)
{
    if (!walks.is_walking || write)
        return libunwind_access(space, address, value, write, cursor);
    if (!is_readable(address))
        return -UNW_EUNSPEC;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

/* libunwind reads the list of objects at each address that is new to it. */
static int list_objects(object_visitor *visitor, void *data)
{
    return (/* guard: unwinder-uses-our-list */ walks.is_walking ? objects_each
                                                                 : dl_iterate_phdr)(visitor, data);
}

static walker *open_libunwind(void)
{
    /* libunwind takes a lock at the very end of a thread, which crashes ThreadSanitizer. */
    if (linker_find(RTLD_DEFAULT, "__tsan_init", NULL))
        return NULL;
    /* In the global scope it would take over the program's C++ exceptions. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    const unw_addr_space_t *space = linker_find(library, SYMBOL_OF(unw_local_addr_space), NULL);
    __typeof__(unw_get_accessors) *accessors_of =
        linker_find(library, SYMBOL_OF(unw_get_accessors), NULL);
    walker *found = linker_find(library, "unw_backtrace", NULL);
    if (!space || !accessors_of || !found)
        return NULL;
    relocations_redirect(accessors_of, "dl_iterate_phdr", list_objects);
    unw_accessors_t *accessors = accessors_of(*space);
    LOCKED();
    if (accessors->access_mem != access_memory) {
        libunwind_access = accessors->access_mem;
        STORE_RELEASE(accessors->access_mem, access_memory);
    }
    return found;
}

void unwinder_bind(void)
{
    if (LOAD(walk))
        return;
    /* glibc's first call loads a library, which is not safe in every later hook. */
    void *first;
    backtrace(&first, 1);
    walker *found = open_libunwind();
    if (!found) {
        dlerror();
        note_gap(TRACE_GAP_SLOW_UNWINDER);
    }
    STORE_IF(walk, NULL, found ? found : backtrace);
}

void unwinder_watch(const struct object *object)
{
    struct watched entry = {object->start, object->identity, object_fingerprint(object->start)};
    for (size_t i = 0; i < watched_count; i++)
        if (watched[i].start == entry.start && watched[i].identity == entry.identity)
            return;
    if (watched_count < MOST_WATCHED) {
        watched[watched_count] = entry;
        STORE_RELEASE(watched_count, watched_count + 1);
    }
}

static bool is_still_there(const struct watched *entry)
{
    struct object object;
    return object_at((const void *)entry->start, &object) && object.identity == entry->identity;
}

/* libunwind remembers each address's frame forever. If code on our stacks has been unloaded,
 * other code may be there now, and libunwind would follow invalid pointers. */
static void check_unloads(void)
{
    size_t count = LOAD_ACQUIRE(watched_count);
    /* Our dlclose hook does not see every unload. The fingerprints usually save a slower check. */
    size_t same = 0;
    while (same < count && watched[same].fingerprint &&
           watched[same].fingerprint == object_fingerprint(watched[same].start))
        same++;
    /* guard: unwinder-notices-unseen-dlclose */
    if (same < count || count == MOST_WATCHED)
        objects_update();
    uint64_t unloads = objects_unloaded();
    if (likely(unloads == LOAD_ACQUIRE(unloads_checked)))
        return;
    bool any_gone = count == MOST_WATCHED;
    for (size_t i = 0; i < count && !any_gone; i++)
        any_gone = !is_still_there(&watched[i]);
    if (any_gone) {
        STORE(walk, backtrace);
        STORE(code_version, unloads);
    }
    STORE_RELEASE(unloads_checked, unloads);
}

size_t unwinder_walk(void **addresses, size_t room, uint64_t *version)
{
    fork_gate_enter(); /* A fork must wait, since the unwinder reads the loaded objects. */
    check_unloads();
    *version = LOAD(code_version);
    walker *function = LOAD_ACQUIRE(walk);
    walks.is_walking = true;
    int depth = function ? function(addresses, (int)room) : 0;
    walks.is_walking = false;
    fork_gate_leave();
    return depth > 0 ? depth : 0;
}
