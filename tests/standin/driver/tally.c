/*
 * The driver's own count of what it executed, in the file that STANDIN_TALLY names. It is a shared
 * mapping, so it outlives a kill and serves every process of a test. The file holds the number of
 * bytes in use, then records; a name may have several. Names that end in "()" count calls.
 */
#include "driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    TALLY_BYTES = 64 << 20
};

struct record {
    uint64_t count;
    uint64_t name_bytes; /* with the NULs that pad it to a multiple of 8 */
    char name[];
};

static struct {
    uint64_t used;
    char records[TALLY_BYTES - sizeof(uint64_t)];
} * tally;

void tally_open(void)
{
    const char *path = getenv("STANDIN_TALLY");
    if (!path)
        return;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0 || ftruncate(file, TALLY_BYTES) != 0 ||
        (tally = mmap(NULL, TALLY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) ==
            MAP_FAILED) {
        perror(path);
        abort();
    }
    close(file);
}

bool tally_is_kept(void)
{
    return tally;
}

uint64_t *tally_counter(const char *name)
{
    if (!tally)
        return NULL;
    size_t length = strlen(name);
    size_t name_bytes = (length / 8 + 1) * 8;
    size_t size = sizeof(struct record) + name_bytes;
    uint64_t offset = __atomic_fetch_add(&tally->used, size, __ATOMIC_RELAXED);
    if (offset + size > sizeof tally->records)
        abort();
    struct record *record = (struct record *)&tally->records[offset];
    record->name_bytes = name_bytes;
    memcpy(record->name, name, length + 1);
    return &record->count;
}

void tally_call(const char *function)
{
    if (!tally)
        return;
    char name[64];
    snprintf(name, sizeof name, "%s()", function);
    tally_add(tally_counter(name));
}
