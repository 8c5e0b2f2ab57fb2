/* Finds symbols by reading the tables of loaded objects. An object may be unloaded during the
 * search, so every read may fail or give nonsense, and every loop has a limit. */
#include "linker/symbols.h"

#include "linker/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LONGEST_IMPORT = 256,
    MOST_NAME_BYTES = 64 << 20,
    VERSION_HIDDEN = 0x8000,
    FIRST_VERSION = 2,
    LONGEST_CHAIN = 1 << 16
};

struct query {
    const struct object_tables *tables;
    const char *name, *version;
    Elf64_Sym symbol; /* This is the result. */
};

static bool has_text(const struct object_tables *tables, size_t offset, const char *text)
{
    char copy[128];
    for (size_t done = 0, size = strlen(text) + 1; done < size; done += sizeof copy) {
        size_t step = size - done < sizeof copy ? size - done : sizeof copy;
        if (!memory_read(copy, tables->strings + offset + done, step) ||
            memcmp(copy, text + done, step) != 0)
            return false;
    }
    return true;
}

static bool has_version(const struct object_tables *tables, uint32_t symbol, const char *wanted)
{
    uint16_t version = VER_NDX_GLOBAL;
    if (tables->versions && !MEMORY_READ(&version, tables->versions, symbol))
        return false;
    if (!wanted || version < FIRST_VERSION)
        return !(version & VERSION_HIDDEN);
    Elf64_Verdef each;
    Elf64_Verdaux name;
    /* Each step goes forward, so the loop ends. */
    for (uintptr_t at = tables->version_names; MEMORY_READ(&each, at, 0); at += each.vd_next) {
        if (each.vd_ndx == (version & ~VERSION_HIDDEN))
            return MEMORY_READ(&name, at + each.vd_aux, 0) &&
                   has_text(tables, name.vda_name, wanted);
        if (!each.vd_next)
            break;
    }
    return false;
}

static bool matches(struct query *query, uint32_t index)
{
    Elf64_Sym *symbol = &query->symbol;
    return MEMORY_READ(symbol, query->tables->symbols, index) && symbol->st_shndx != SHN_UNDEF &&
           ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           has_text(query->tables, symbol->st_name, query->name) &&
           has_version(query->tables, index, query->version);
}

static bool search_gnu_hash(struct query *query)
{
    uint32_t hash = 5381;
    for (const char *at = query->name; *at; at++)
        hash = 33 * hash + (unsigned char)*at;
    const uint32_t *header = query->tables->gnu_hash_header;
    uint32_t bucket_count = header[0];
    uint32_t first_hashed = header[1];
    uint32_t filter_words = header[2];
    uintptr_t filter = query->tables->gnu_hash + 4 * sizeof *header;
    uintptr_t buckets = filter + filter_words * sizeof(uint64_t);
    /* The Bloom filter rules most objects out with one read. */
    uint64_t bits = 1ULL << hash % 64 | 1ULL << (hash >> header[3] % 32) % 64;
    uint64_t word;
    uint32_t first;
    if (!bucket_count || !filter_words || !MEMORY_READ(&word, filter, hash / 64 % filter_words) ||
        (word & bits) != bits || !MEMORY_READ(&first, buckets, hash % bucket_count) || !first)
        return false;
    for (uint32_t index = first, link = 0;
         !(link & 1) && index - first < LONGEST_CHAIN &&
         MEMORY_READ(&link, buckets, bucket_count + index - first_hashed);
         index++)
        if ((link | 1) == (hash | 1) && matches(query, index))
            return true;
    return false;
}

static bool search_old_hash(struct query *query)
{
    uint32_t hash = 0;
    for (const char *at = query->name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uintptr_t table = query->tables->hash;
    uint32_t bucket_count;
    uint32_t index;
    if (!table || !MEMORY_READ(&bucket_count, table, 0) || !bucket_count)
        return false;
    for (size_t at = 2 + hash % bucket_count, steps = 0;
         steps < LONGEST_CHAIN && MEMORY_READ(&index, table, at) && index;
         at = 2 + (size_t)bucket_count + index, steps++)
        if (matches(query, index))
            return true;
    return false;
}

static struct definitions search(const struct object *object, const char *name, const char *version)
{
    struct query query = {&object->tables, name, version, {0}};
    if (!(object->tables.gnu_hash ? search_gnu_hash(&query) : search_old_hash(&query)))
        return (struct definitions){0};
    /* Only the dynamic linker can give the address of an indirect function. */
    bool is_indirect = ELF64_ST_TYPE(query.symbol.st_info) == STT_GNU_IFUNC;
    return (struct definitions){is_indirect ? NULL : (void *)(object->base + query.symbol.st_value),
                                1};
}

struct definitions symbols_find(const char *name, const char *version, size_t from)
{
    struct definitions all = {0};
    objects_update();
    for (struct object object; object_from(from, &object); from = object.position + 1) {
        struct definitions found = search(&object, name, version);
        all = (struct definitions){all.count ? all.first : found.first, all.count + found.count};
    }
    return all;
}

void *symbols_find_in(const struct object *object, const char *name, const char *version)
{
    return search(object, name, version).first;
}

void *symbols_find_beside(const void *address, const char *name)
{
    struct object object;
    return object_at(address, &object) ? symbols_find_in(&object, name, NULL) : NULL;
}

const char *symbols_soname(const struct object *object, char buffer[OBJECT_NAME_SIZE])
{
    const struct object_tables *tables = &object->tables;
    return tables->soname &&
                   memory_read_text(buffer, tables->strings + tables->soname, OBJECT_NAME_SIZE)
               ? buffer
               : object->name;
}

void symbols_each_import(const struct object *object, void (*visit)(const char *name))
{
    /* Undefined symbols come before the first one that is hashed. */
    size_t count = MIN(object->tables.gnu_hash_header[1], LONGEST_CHAIN);
    Elf64_Sym *symbols = calloc(count + 1, sizeof *symbols);
    if (!symbols || !memory_read(symbols, object->tables.symbols, count * sizeof *symbols))
        count = 0;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = MAX(size, symbols[i].st_name);
    /* One copy of all the names is much quicker than a read for each. */
    char *names = count && size < MOST_NAME_BYTES ? calloc(size + LONGEST_IMPORT, 1) : NULL;
    if (names && memory_read(names, object->tables.strings, size) &&
        memory_read_text(names + size, object->tables.strings + size, LONGEST_IMPORT))
        for (size_t i = 1; i < count; i++)
            if (symbols[i].st_shndx == SHN_UNDEF)
                visit(names + symbols[i].st_name);
    free(names);
    free(symbols);
}
