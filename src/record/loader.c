/* dl_iterate_phdr holds a lock while it calls back. A host's callback may wait for our caller, as
 * one in Python does for the GIL, and a child forked meanwhile has the lock held for good.
 *
 * glibc changes the list only while it holds a second lock too, that of dlopen, so either keeps it
 * still. Neither is public: the survey finds them, and checks each place against dl_iterate_phdr.
 */
#include "record/loader.h"

#include "record/guest.h"
#include "record/process.h"

#include <link.h>
#include <pthread.h>

enum {
    LINK_MAP_WORDS = 128, /* glibc's own is longer */
    SAME_STALL_NS = 10000000
};

/* These stand side by side in the private part of a link_map. */
struct segments {
    const ElfW(Phdr) * headers;
    ElfW(Addr) entry;
    ElfW(Half) count;
};

static struct layout {
    pthread_mutex_t *list_lock; /* the lock of dlopen stands just before it */
    const unsigned long long *loads;
    size_t segments_word;
} layout;
static bool is_surveyed;

static const struct segments *segments_of(const struct link_map *map, size_t word)
{
    return (const struct segments *)((const uintptr_t *)map + word);
}

static int walk_by_hand(object_visitor *visitor, void *data)
{
    unsigned long long loads = LOAD(*layout.loads);
    struct dl_phdr_info info = {.dlpi_adds = loads, .dlpi_subs = loads};
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        info.dlpi_subs--;
    int result = 0;
    for (const struct link_map *map = _r_debug.r_map; map && !result; map = map->l_next) {
        info.dlpi_addr = map->l_addr;
        info.dlpi_name = map->l_name;
        info.dlpi_phdr = segments_of(map, layout.segments_word)->headers;
        info.dlpi_phnum = segments_of(map, layout.segments_word)->count;
        result = visitor(&info, offsetof(struct dl_phdr_info, dlpi_tls_modid), data);
    }
    return result;
}

/* A callback has stood still for long, and a dlopen or dlclose behind it. Until it moves, nothing
 * can change the list. */
static bool is_stalled(unsigned *naps)
{
    static THREAD_LOCAL uint64_t seen_ns; /* one hook makes many walks */
    bool has_waited = clock_steady_ns() - seen_ns < SAME_STALL_NS || !nap(naps);
    int walker = LOAD(layout.list_lock->__data.__owner);
    int opener = LOAD(layout.list_lock[-1].__data.__owner);
    if (!has_waited || !walker || !opener || walker == opener)
        return false;
    seen_ns = clock_steady_ns();
    return true;
}

int loader_walk(object_visitor *visitor, void *data)
{
    if (!__atomic_load_n(&is_surveyed, __ATOMIC_ACQUIRE))
        return dl_iterate_phdr(visitor, data);
    for (unsigned naps = 0;;) {
        for (pthread_mutex_t *lock = layout.list_lock; lock >= layout.list_lock - 1; lock--) {
            if (pthread_mutex_trylock(lock) != 0)
                continue;
            int result = (lock == layout.list_lock ? dl_iterate_phdr : walk_by_hand)(visitor, data);
            pthread_mutex_unlock(lock);
            return result;
        }
        if (is_stalled(&naps))
            return walk_by_hand(visitor, data);
    }
}

static int read_depth(struct dl_phdr_info *info, size_t size, void *lock)
{
    (void)info;
    (void)size;
    return (int)((const pthread_mutex_t *)lock)->__data.__count + 1;
}

/* From inside a walk: only the list's lock is held once more by a nested one. */
static bool is_list_lock(pthread_mutex_t *lock)
{
    return lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE && lock->__data.__owner &&
           lock[-1].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
           dl_iterate_phdr(read_depth, lock) == read_depth(NULL, 0, lock) + 1;
}

static void find_locks(const struct dl_phdr_info *linker, const ElfW(Phdr) * data)
{
    uintptr_t start = (linker->dlpi_addr + data->p_vaddr + 7) & ~(uintptr_t)7;
    uintptr_t end = linker->dlpi_addr + data->p_vaddr + data->p_filesz;
    for (uintptr_t at = start + sizeof(pthread_mutex_t); at + 3 * sizeof(pthread_mutex_t) <= end;
         at += sizeof(uintptr_t)) {
        pthread_mutex_t *lock = (pthread_mutex_t *)at;
        if (!is_list_lock(lock))
            continue;
        /* Since glibc 2.35 a third lock comes before the count. */
        const unsigned long long *loads = (const unsigned long long *)(lock + 1);
        if (*loads != linker->dlpi_adds)
            loads = (const unsigned long long *)(lock + 2);
        layout.list_lock = *loads == linker->dlpi_adds ? lock : NULL;
        layout.loads = loads;
        return;
    }
}

static bool has_segments(const struct link_map *map, const struct dl_phdr_info *info)
{
    const struct segments *segments = segments_of(map, layout.segments_word);
    return segments->headers == info->dlpi_phdr && segments->count == info->dlpi_phnum;
}

/* Stops at an object that a walk by hand would get wrong. */
static int survey_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct link_map **next = data;
    const struct link_map *map = *next;
    if (!map || map->l_name != info->dlpi_name)
        return 1;
    while (!map->l_prev && layout.segments_word < LINK_MAP_WORDS && !has_segments(map, info))
        layout.segments_word++;
    for (size_t i = 0; info->dlpi_addr == _r_debug.r_ldbase && i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_W)
            find_locks(info, &info->dlpi_phdr[i]);
    *next = map->l_next;
    return !has_segments(map, info);
}

void loader_survey(void)
{
    const struct link_map *next = _r_debug.r_map;
    bool agrees = dl_iterate_phdr(survey_object, &next) == 0;
    __atomic_store_n(&is_surveyed, agrees && layout.list_lock, __ATOMIC_RELEASE);
}
