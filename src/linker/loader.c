/* dl_iterate_phdr holds a lock while it calls back. A host's callback may wait for our caller, as
 * one in Python does for the GIL, and a child forked meanwhile has the lock held for good.
 *
 * glibc changes the list only while it holds a second lock too, that of dlopen, so either keeps it
 * still. Neither is public: the survey finds them, and checks each place against dl_iterate_phdr.
 */
#include "linker/loader.h"

#include "base/compiler.h"
#include "linker/fork_gate.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LINK_MAP_WORDS = 128 /* glibc's own is longer */
};

/* These stand side by side in the private part of a link_map. */
struct segments {
    const ElfW(Phdr) * headers;
    ElfW(Addr) entry;
    ElfW(Half) count;
};

/* And these in the dynamic linker's data. */
struct list_head {
    const struct link_map *first;
    unsigned length;
};

static struct layout {
    const struct list_head *head;
    pthread_mutex_t *list_lock; /* the lock of dlopen stands just before it */
    const unsigned long long *loads;
    size_t segments_word;
} layout;
static bool is_surveyed;

static uint32_t closers, unlocked_walkers;
static const struct link_map *half_closed;

static const struct segments *segments_of(const struct link_map *map)
{
    return (const struct segments *)((const uintptr_t *)map + layout.segments_word);
}

static int walk_by_hand(object_visitor *visitor, void *data)
{
    unsigned long long loads = LOAD(*layout.loads);
    struct dl_phdr_info info = {.dlpi_adds = loads,
                                .dlpi_subs = loads - LOAD(layout.head->length) + !!half_closed};
    int result = 0;
    for (const struct link_map *map = layout.head->first; map && !result; map = map->l_next) {
        if (map == half_closed)
            continue;
        info.dlpi_addr = map->l_addr;
        info.dlpi_name = map->l_name;
        info.dlpi_phdr = segments_of(map)->headers;
        info.dlpi_phnum = segments_of(map)->count;
        result = visitor(&info, offsetof(struct dl_phdr_info, dlpi_tls_modid), data);
    }
    return result;
}

/* A wait for both locks. While their holders and the count of loads stay, no dlopen gets on. It
 * outlives a walk, since one hook makes many. */
static THREAD_LOCAL struct stall {
    int walker, opener;
    unsigned long long loads;
    unsigned naps;
    bool has_lasted;
} stall;

/* A callback has stood still for long, and a dlopen behind it. */
static bool is_stalled(void)
{
    struct stall now = {.walker = LOAD(layout.list_lock->__data.__owner),
                        .opener = LOAD(layout.list_lock[-1].__data.__owner),
                        .loads = LOAD(*layout.loads)};
    if (now.walker != stall.walker || now.opener != stall.opener || now.loads != stall.loads)
        stall = now;
    return stall.has_lasted && now.walker && now.opener && now.walker != now.opener;
}

/* Should the callback move on meanwhile, a dlopen only appends. A dlclose would unmap. */
static bool walk_unlocked(object_visitor *visitor, void *data, int *result)
{
    __atomic_fetch_add(&unlocked_walkers, 1, __ATOMIC_SEQ_CST);
    /* guard: wait-for-dlclose */
    bool may = !__atomic_load_n(&closers, __ATOMIC_SEQ_CST);
    if (may)
        *result = walk_by_hand(visitor, data);
    __atomic_fetch_sub(&unlocked_walkers, 1, __ATOMIC_RELEASE);
    return may;
}

int loader_walk(object_visitor *visitor, void *data)
{
    if (!__atomic_load_n(&is_surveyed, __ATOMIC_ACQUIRE))
        return dl_iterate_phdr(visitor, data);
    for (int result;;) {
        for (pthread_mutex_t *lock = layout.list_lock; lock >= layout.list_lock - 1; lock--) {
            if (pthread_mutex_trylock(lock) != 0)
                continue;
            result = walk_by_hand(visitor, data);
            pthread_mutex_unlock(lock);
            stall.walker = 0;
            return result;
        }
        /* guard: walk-when-stalled */
        if (is_stalled() && walk_unlocked(visitor, data, &result))
            return result;
        stall.has_lasted |= !nap(&stall.naps);
    }
}

void loader_close_begins(void)
{
    __atomic_fetch_add(&closers, 1, __ATOMIC_SEQ_CST);
    for (unsigned naps = 0; __atomic_load_n(&unlocked_walkers, __ATOMIC_SEQ_CST) && nap(&naps);)
        continue;
}

void loader_close_ends(void)
{
    __atomic_fetch_sub(&closers, 1, __ATOMIC_RELEASE);
}

/* dlclose unmaps an object before it takes it off the list, and a fork may come in between. */
void loader_notice_fork(void)
{
    unlocked_walkers = 0;
    if (!is_surveyed || !layout.list_lock->__data.__owner)
        return;
    uintptr_t page = (uintptr_t)getpagesize();
    for (const struct link_map *map = layout.head->first; map; map = map->l_next)
        if (map->l_ld &&
            mincore((void *)((uintptr_t)map->l_ld & -page), 1, &(unsigned char){0}) != 0 &&
            errno == ENOMEM)
            half_closed = map;
}

struct survey {
    const struct link_map *next;
    unsigned length;
    unsigned long long loads;
    uintptr_t start, end; /* of the dynamic linker's data */
};

static int read_depth(struct dl_phdr_info *info, size_t size, void *lock)
{
    (void)info;
    (void)size;
    return (int)((const pthread_mutex_t *)lock)->__data.__count + 1;
}

/* Only the list's lock is held once more from inside a walk. */
static bool is_list_lock(pthread_mutex_t *lock)
{
    return lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
           lock[-1].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
           dl_iterate_phdr(read_depth, lock) == read_depth(NULL, 0, lock) + 1;
}

/* The head comes first, and the locks after it. */
static bool find_layout(const struct survey *survey)
{
    for (uintptr_t at = survey->start; at + 4 * sizeof(pthread_mutex_t) <= survey->end;
         at += sizeof(uintptr_t)) {
        const struct list_head *head = (const struct list_head *)at;
        if (!layout.head && head->first == _r_debug.r_map && head->length == survey->length)
            layout.head = head;
        pthread_mutex_t *lock = (pthread_mutex_t *)at + 1;
        if (!layout.head || !is_list_lock(lock))
            continue;
        layout.list_lock = lock;
        /* Since glibc 2.35 a third lock comes before the count. */
        layout.loads = (const unsigned long long *)(lock + 1);
        if (*layout.loads != survey->loads)
            layout.loads = (const unsigned long long *)(lock + 2);
        return *layout.loads == survey->loads;
    }
    return false;
}

static bool has_segments(const struct link_map *map, const struct dl_phdr_info *info)
{
    const struct segments *segments = segments_of(map);
    return segments->headers == info->dlpi_phdr && segments->count == info->dlpi_phnum;
}

/* Stops at an object that a walk by hand would get wrong. */
static int survey_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct survey *survey = data;
    const struct link_map *map = survey->next;
    if (!map || map->l_name != info->dlpi_name)
        return 1;
    while (!map->l_prev && layout.segments_word < LINK_MAP_WORDS && !has_segments(map, info))
        layout.segments_word++;
    for (size_t i = 0; info->dlpi_addr == _r_debug.r_ldbase && i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            survey->start = (info->dlpi_addr + segment->p_vaddr + 7) & ~(uintptr_t)7;
            survey->end = info->dlpi_addr + segment->p_vaddr + segment->p_filesz;
        }
    }
    survey->next = map->l_next;
    survey->length++;
    survey->loads = info->dlpi_adds;
    return !has_segments(map, info);
}

void loader_survey(void)
{
    struct survey survey = {.next = _r_debug.r_map};
    bool agrees = dl_iterate_phdr(survey_object, &survey) == 0 && find_layout(&survey);
    __atomic_store_n(&is_surveyed, agrees, __ATOMIC_RELEASE);
}
