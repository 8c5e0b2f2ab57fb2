/* Takes the preload out of a running process, and puts it back.
 *
 * Processes differ by more than the cost to be measured, and a paused kprof still forwards each
 * call. So this finds every pointer to a hook, in the GOTs and in the tables that runtimes fill
 * from cuGetProcAddress, and swaps it with what would be there without kprof. */
#include "base/vector.h"
#include "hook.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    LARGEST_MAPPING = 1 << 30,
    CHUNK_WORDS = 512
};

/* Inverted, so that the search does not find our own lists. */
struct pair {
    uintptr_t *place;
    uintptr_t not_ours, not_real;
};

static VECTOR(struct pair) known, swaps;
static uintptr_t not_code_start, code_size;

static void know(const void *ours, const void *real)
{
    struct pair *pair = ours && real ? vector_push(&known) : NULL;
    if (pair)
        *pair = (struct pair){NULL, ~(uintptr_t)ours, ~(uintptr_t)real};
}

static void know_hook(const struct hook *hook, struct hook_parts parts)
{
    for (size_t i = 0; i < HOOK_THUNKS; i++)
        know(parts.thunks[i], parts.state->reals[i]);
    know(parts.first_export, parts.state->bindings[0].real);
    for (size_t i = 1; i < HOOK_EXPORTS; i++) {
        char version[32];
        snprintf(version, sizeof version, "%s.so.%zu", parts.stem, 11 + i);
        know(dlvsym(RTLD_DEFAULT, hook->name, version), parts.state->bindings[i].real);
    }
}

static void consider(uintptr_t *place, uintptr_t value, bool is_library_data)
{
    struct pair swap = {place, ~value, 0};
    vector_each(pair, &known)
        if (pair->not_ours == swap.not_ours)
            swap.not_real = pair->not_real;
    /* The rest in a library's data are NVTX's tables, which are null with no tool, and hooks that
     * were never called. */
    if (!swap.not_real && is_library_data)
        swap.not_real = ~(uintptr_t)0;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    struct pair *added = swap.not_real && mprotect((void *)((uintptr_t)place / page * page), page,
                                                   PROT_READ | PROT_WRITE) == 0
                             ? vector_push(&swaps)
                             : NULL;
    if (added)
        *added = swap;
}

/* By a system call, since some pages of a mapping may not be readable. */
static void search(uintptr_t start, uintptr_t end, bool is_library_data)
{
    uintptr_t words[CHUNK_WORDS];
    for (; start < end; start += sizeof words) {
        if (process_vm_readv(getpid(), &(struct iovec){words, sizeof words}, 1,
                             &(struct iovec){(void *)start, sizeof words}, 1, 0) < 0)
            continue;
        for (size_t i = 0; i < CHUNK_WORDS; i++)
            if (words[i] - ~not_code_start < code_size)
                consider((uintptr_t *)start + i, words[i], is_library_data);
    }
}

static void each_mapping(void (*visit)(uintptr_t start, uintptr_t end, const char *rights,
                                       uintptr_t offset, const char *path))
{
    char *text = NULL;
    size_t size = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps || getdelim(&text, &size, '\0', maps) < 0)
        abort();
    fclose(maps);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        uintptr_t start = strtoull(line, &line, 16);
        uintptr_t end = strtoull(line + 1, &line, 16);
        visit(start, end, line + 1, strtoull(line + 6, NULL, 16), line + strcspn(line, "/["));
    }
    free(text);
}

static void find_code(uintptr_t start, uintptr_t end, const char *rights, uintptr_t offset,
                      const char *path)
{
    (void)offset;
    if (rights[2] == 'x' && strstr(path, "/libkprof.so")) {
        not_code_start = ~start;
        code_size = end - start;
    }
}

static void find_pointers(uintptr_t start, uintptr_t end, const char *rights, uintptr_t offset,
                          const char *path)
{
    /* A GOT is at the end of the read-only part that comes just before a library's data. */
    static uintptr_t before_start, before_end;
    bool is_library = *path == '/' && strstr(path, ".so") && !strstr(path, "/libkprof.so") &&
                      !strstr(path, "/libc.so") && !strstr(path, "/ld-linux");
    if (strncmp(rights, "rw-p", 4) == 0 && end - start < LARGEST_MAPPING) {
        if (is_library && before_end == start)
            search(before_start, before_end, true);
        if (is_library || !*path || strcmp(path, "[heap]") == 0)
            search(start, end, is_library);
    }
    bool may_hold_got = is_library && offset && strncmp(rights, "r--p", 4) == 0;
    before_start = start;
    before_end = may_hold_got ? end : 0;
}

/* Takes the preload's `hooks` and `hook_parts`. Gives the number of pointers found. */
EXPORTED size_t unhook_prepare(const struct hook *table, __typeof__(hook_parts) *parts_of)
{
    for (const struct hook *hook = table; hook < table + HOOK_COUNT; hook++)
        know_hook(hook, parts_of(hook));
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    static const char *const others[] = {"dlsym", "dlclose", "_exit", "_Exit"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        know(dlsym(RTLD_DEFAULT, others[i]), dlsym(libc, others[i]));
    each_mapping(find_code);
    each_mapping(find_pointers);
    return swaps.count;
}

/* A place that holds neither value has been freed and used again. */
EXPORTED void unhook_set(bool hooked)
{
    vector_each(swap, &swaps)
        if (*swap->place == ~(hooked ? swap->not_real : swap->not_ours))
            *swap->place = ~(hooked ? swap->not_ours : swap->not_real);
}

/* The proof that nothing was missed: while barred, a call into the preload ends the process. */
EXPORTED int unhook_bar(bool barred)
{
    return mprotect((void *)~not_code_start, code_size, barred ? PROT_READ : PROT_READ | PROT_EXEC);
}
