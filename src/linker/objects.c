/* Keeps a copy of the list of loaded objects, without any of glibc's locks.
 *
 * dl_iterate_phdr and dladdr may wait forever. The program's own callback or constructor holds
 * their locks and may be waiting for our caller, as Python code does for the GIL. A child that was
 * forked at such a time never gets them. So we read the list that <link.h> publishes for debuggers,
 * and let the kernel make each copy, because another thread may be freeing what we read. */
#include "linker/objects.h"

#include "base/compiler.h"
#include "base/index.h"
#include "linker/fork_gate.h"
#include "linker/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#if !__GLIBC_PREREQ(2, 35)
/* A build for an older glibc still uses the function where it finds it. */
struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start, *dlfo_map_end, *dlfo_link_map, *dlfo_eh_frame;
    unsigned long long reserved[7];
};
#endif
/* NOLINTNEXTLINE(readability-redundant-declaration): this makes it weak. */
__attribute__((weak, visibility("default"))) int _dl_find_object(void *, struct dl_find_object *);

enum {
    FIRST_CAPACITY = 256,
    MOST_SCANS = 8
};

static struct entry {
    const struct link_map *map;
    uint64_t key; /* It tells this object from a later one whose link_map has the same address. */
    struct object object;
} first_entries[FIRST_CAPACITY], *entries = first_entries;
static size_t count, capacity = FIRST_CAPACITY;
static uint64_t loaded, unloaded;

/* The holder of this lock waits for nothing else, so it does not even call malloc. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char path[PATH_MAX]; /* read_link fills it. */
/* A signal handler, or another preload's mmap or open, may call a hook on top of the holder. Such a
 * nested call uses the copy as it is, and does not look at glibc's list. */
static THREAD_LOCAL volatile unsigned depth;

static void lock_list(void)
{
    fork_gate_enter();
    /* guard: no-glibc-lock */
    if (/* guard: list-lock-nests */ depth++ == 0)
        pthread_mutex_lock(&lock);
}

static void unlock_list(void)
{
    if (depth == 1)
        pthread_mutex_unlock(&lock);
    depth--;
    fork_gate_leave();
}

void objects_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0) {
        count = 0;
        unloaded++;
    }
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static const struct link_map *map_before(size_t index)
{
    return index ? entries[index - 1].map : NULL;
}

/* Copies the link_map that should come at `index`, and returns its key. The result is 0 if the map
 * has left the list, because the copy may then be of freed memory. */
static uint64_t read_link(const struct link_map *map, size_t index, struct link_map *link)
{
    const struct link_map *before = map_before(index);
    uintptr_t next = (uintptr_t)map;
    if (!MEMORY_READ(link, (uintptr_t)map, 0) ||
        !memory_read_text(path, (uintptr_t)link->l_name, sizeof path) ||
        (before && !MEMORY_READ(&next, (uintptr_t)&before->l_next, 0)) || next != (uintptr_t)map)
        return 0;
    const uintptr_t words[] = {next, link->l_addr, (uintptr_t)link->l_name, (uintptr_t)link->l_ld};
    return digest_of(words, sizeof words, digest_of_text(path).low).low;
}

static void remove_entries(size_t from, size_t to)
{
    if (from == to)
        return;
    memmove(entries + from, entries + to, (count - to) * sizeof *entries);
    count -= to - from;
    __atomic_fetch_add(&unloaded, to - from, __ATOMIC_RELAXED);
}

/* The old entries stay mapped, because a nested call may come at any point. */
static bool make_room(void)
{
    if (count < capacity)
        return true;
    size_t size = capacity * sizeof *entries;
    int error = errno;
    void *larger = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = error;
    if (larger == MAP_FAILED)
        return false;
    entries = memcpy(larger, entries, size);
    STORE_RELEASE(capacity, 2 * capacity);
    return true;
}

static void describe(struct object *object, const struct link_map *link)
{
    struct dl_find_object found;
    bool is_found = _dl_find_object && _dl_find_object(link->l_ld, &found) == 0;
    elf_describe(object, link, path, is_found ? (uintptr_t)found.dlfo_map_start : link->l_addr);
    if (is_found && !object->end) {
        object->start = (uintptr_t)found.dlfo_map_start;
        object->end = (uintptr_t)found.dlfo_map_end;
        object->eh_frame = (uintptr_t)found.dlfo_eh_frame;
        object->segments[0] = (struct segment){object->start, object->end, object->end};
    }
}

/* Returns false if the list changed under us. glibc adds objects only at its end. */
static bool scan_once(bool checks_back_links)
{
    size_t index = 0;
    struct link_map link;
    for (const struct link_map *map = _r_debug.r_map; map; map = link.l_next, index++) {
        uint64_t key = read_link(map, index, &link);
        if (!key || (checks_back_links && link.l_prev != map_before(index)))
            return false;
        size_t known = index;
        while (known < count && entries[known].key != key)
            known++;
        remove_entries(index, known);
        if (index == count) {
            if (!make_room())
                return false;
            entries[count++] = (struct entry){map, key, {.position = loaded++}};
        }
        if (!entries[index].object.tables.symbols)
            describe(&entries[index].object, &link);
    }
    remove_entries(index, count);
    return true;
}

/* In a child that was forked in the middle of a dlclose, one back link may stay wrong. */
static void scan(void)
{
    for (int scans = 1; scans <= MOST_SCANS && !scan_once(scans < MOST_SCANS);)
        scans++;
}

/* Checks an entry against glibc's list. With `count` as the index, checks that no more follow. */
static bool is_current(size_t index)
{
    struct link_map link;
    size_t at = index - (index == count);
    return count && read_link(entries[at].map, at, &link) == entries[at].key &&
           link.l_prev == map_before(at) && (index < count || !link.l_next);
}

/* Searches by `name`, or by `address` if there is no name. Returns `count` if nothing matches. */
static size_t search(uintptr_t address, const char *name, size_t from)
{
    size_t index = 0;
    for (; index < count; index++) {
        const struct object *each = &entries[index].object;
        if (name ? each->position >= from && strncmp(each->name, name, strlen(name)) == 0
                 : object_holds(each, (const void *)address))
            break;
    }
    return index;
}

static bool find(uintptr_t address, const char *name, size_t from, struct object *object)
{
    lock_list();
    size_t index = search(address, name, from);
    /* Code is often loaded from the heap. A newer glibc confirms that with no system call. */
    bool is_in_none = index == count && !name && _dl_find_object && !object_fingerprint(address);
    /* guard: notice-unseen-dlclose */
    if (depth == 1 && !is_in_none && !is_current(index)) {
        scan();
        index = search(address, name, from);
    }
    bool found = index < count;
    if (found)
        *object = entries[index].object;
    unlock_list();
    return found;
}

uint64_t object_fingerprint(uintptr_t address)
{
    struct dl_find_object found;
    if (!_dl_find_object || _dl_find_object((void *)address, &found) != 0)
        return 0;
    return digest_mix(digest_mix((uintptr_t)found.dlfo_link_map, (uintptr_t)found.dlfo_map_end),
                      (uintptr_t)found.dlfo_eh_frame);
}

bool object_at(const void *address, struct object *object)
{
    if (!find((uintptr_t)address, NULL, 0, object))
        return false;
    object->from_file = (uintptr_t)address < elf_segment_at(object, (uintptr_t)address)->file_end;
    return true;
}

bool object_named_from(const char *start, size_t from, struct object *object)
{
    return find(0, start, from, object);
}

bool object_from(size_t from, struct object *object)
{
    lock_list();
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entries[middle].object.position < from)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < count;
    if (found)
        *object = entries[low].object;
    unlock_list();
    return found;
}

uint64_t objects_update(void)
{
    lock_list();
    if (depth == 1 && !is_current(count))
        scan();
    uint64_t seen = loaded;
    unlock_list();
    return seen;
}

void objects_check_all(void)
{
    lock_list();
    /* A program that never uses CUDA never needs the list. */
    if (depth == 1 && loaded)
        scan();
    unlock_list();
}

uint64_t objects_unloaded(void)
{
    return LOAD(unloaded);
}

int objects_each(object_visitor *visitor, void *data)
{
    uint64_t seen = objects_update();
    int result = 0;
    struct object each;
    for (size_t from = 0; !result && object_from(from, &each); from = each.position + 1) {
        Elf64_Phdr headers[2 + OBJECT_SEGMENTS] = {
            {PT_DYNAMIC, .p_vaddr = each.dynamic - each.base},
            {each.eh_frame ? PT_GNU_EH_FRAME : PT_NULL, .p_vaddr = each.eh_frame - each.base},
        };
        /* One header for them all would be wrong, because other objects may lie in the gaps. */
        for (size_t i = 0; i < OBJECT_SEGMENTS && each.segments[i].end; i++) {
            struct segment part = each.segments[i];
            headers[2 + i] = (Elf64_Phdr){PT_LOAD, .p_vaddr = part.start - each.base,
                                          .p_filesz = part.file_end - part.start,
                                          .p_memsz = part.end - part.start};
        }
        struct dl_phdr_info info = {each.base,         each.path,
                                    headers,           sizeof headers / sizeof *headers,
                                    .dlpi_adds = seen, .dlpi_subs = objects_unloaded()};
        result = visitor(&info, offsetof(struct dl_phdr_info, dlpi_tls_modid), data);
    }
    return result;
}
