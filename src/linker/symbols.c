#include "linker/symbols.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    VERSION_HIDDEN = 0x8000,
    FIRST_VERSION = 2
};

struct tables {
    uintptr_t base;
    const Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *hash;
    const uint16_t *versions;
    const Elf64_Verdef *version_names;
    const Elf64_Rela *relocations, *calls;
    size_t soname; /* in `strings`; 0 for none */
    size_t relocation_bytes, relative_count, call_bytes;
    uintptr_t locked_start, locked_end; /* read-only after relocation */
};

static void read_entry(struct tables *tables, const Elf64_Dyn *entry)
{
    /* glibc adds the base to some of these, where it can write to them. */
    uintptr_t value = entry->d_un.d_val;
    const void *address = (const void *)(value < tables->base ? tables->base + value : value);
    switch (entry->d_tag) {
    case DT_SYMTAB:
        tables->symbols = address;
        break;
    case DT_STRTAB:
        tables->strings = address;
        break;
    case DT_GNU_HASH:
        tables->gnu_hash = address;
        break;
    case DT_HASH:
        tables->hash = address;
        break;
    case DT_VERSYM:
        tables->versions = address;
        break;
    case DT_VERDEF:
        tables->version_names = address;
        break;
    case DT_RELA:
        tables->relocations = address;
        break;
    case DT_JMPREL:
        tables->calls = address;
        break;
    case DT_PLTRELSZ:
        tables->call_bytes = value;
        break;
    case DT_SONAME:
        tables->soname = value;
        break;
    case DT_RELASZ:
        tables->relocation_bytes = value;
        break;
    case DT_RELACOUNT:
        tables->relative_count = value;
        break;
    default:
        break;
    }
}

static bool read_tables(struct tables *tables, const struct dl_phdr_info *info)
{
    *tables = (struct tables){.base = info->dlpi_addr};
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            tables->locked_start = start;
            tables->locked_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            for (const Elf64_Dyn *entry = (const Elf64_Dyn *)start; entry->d_tag != DT_NULL;
                 entry++)
                read_entry(tables, entry);
        }
    }
    return tables->symbols && tables->strings;
}

struct query {
    const char *name, *version;
    size_t position, from, to;
    struct definitions found;
};

static bool has_version(const struct tables *tables, uint32_t symbol, const char *wanted)
{
    uint16_t version = tables->versions ? tables->versions[symbol] : VER_NDX_GLOBAL;
    if (!wanted || version < FIRST_VERSION)
        return !(version & VERSION_HIDDEN);
    for (const Elf64_Verdef *each = tables->version_names; each;
         each = each->vd_next ? (const Elf64_Verdef *)((const char *)each + each->vd_next) : NULL) {
        const Elf64_Verdaux *name = (const Elf64_Verdaux *)((const char *)each + each->vd_aux);
        if (each->vd_ndx == (version & ~VERSION_HIDDEN))
            return strcmp(tables->strings + name->vda_name, wanted) == 0;
    }
    return false;
}

static bool defines(const struct tables *tables, uint32_t index, const struct query *query)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           strcmp(tables->strings + symbol->st_name, query->name) == 0 &&
           has_version(tables, index, query->version);
}

/* Both give the symbol's index, or 0. */
static uint32_t search_gnu_hash(const struct tables *tables, const struct query *query)
{
    uint32_t hash = 5381;
    for (const char *at = query->name; *at; at++)
        hash = 33 * hash + (unsigned char)*at;
    uint32_t bucket_count = tables->gnu_hash[0];
    uint32_t first_hashed = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(tables, index, query))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t search_old_hash(const struct tables *tables, const struct query *query)
{
    uint32_t hash = 0;
    for (const char *at = query->name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = tables->hash[0];
    uint32_t index = bucket_count ? tables->hash[2 + hash % bucket_count] : 0;
    while (index && !defines(tables, index, query))
        index = tables->hash[2 + bucket_count + index];
    return index;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct query *query = data;
    struct tables tables;
    if (query->position++ < query->from || !read_tables(&tables, info))
        return query->position > query->to;
    uint32_t index = tables.gnu_hash ? search_gnu_hash(&tables, query)
                     : tables.hash   ? search_old_hash(&tables, query)
                                     : 0;
    /* Only the dynamic linker can say what an indirect function is: count it, and give no address.
     */
    if (index && !query->found.count++ &&
        ELF64_ST_TYPE(tables.symbols[index].st_info) != STT_GNU_IFUNC)
        query->found.first = (void *)(tables.base + tables.symbols[index].st_value);
    return query->position > query->to;
}

struct definitions symbols_find(const char *name, const char *version, size_t from, size_t to)
{
    struct query query = {.name = name, .version = version, .from = from, .to = to};
    objects_each(search_object, &query);
    return query.found;
}

void *symbols_find_beside(const void *function, const char *name)
{
    struct object object;
    return object_at(function, &object)
               ? symbols_find(name, NULL, object.position, object.position).first
               : NULL;
}

bool symbols_is_wrapper(const void *address)
{
    return symbols_find_beside(address, WRAPPER_LIBRARY_SYMBOL);
}

struct naming {
    uintptr_t base;
    const char *soname;
};

static int name_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct naming *naming = data;
    struct tables tables;
    if (info->dlpi_addr == naming->base && read_tables(&tables, info) && tables.soname)
        naming->soname = tables.strings + tables.soname;
    return info->dlpi_addr == naming->base;
}

const char *symbols_soname(const struct object *object)
{
    struct naming naming = {object->base, basename(object->path)};
    objects_each(name_object, &naming);
    return naming.soname;
}

static void store(const struct tables *tables, uintptr_t *slot, uintptr_t value)
{
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot / size * size;
    bool is_locked =
        page >= tables->locked_start / size * size && page < tables->locked_end / size * size;
    /* Another walk must not make the page read-only again under this one. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!is_locked || mprotect((void *)page, size, PROT_READ | PROT_WRITE) == 0) {
        *slot = value;
        if (is_locked)
            mprotect((void *)page, size, PROT_READ);
    }
    pthread_mutex_unlock(&lock);
}

static int repair_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct object *objects = data; /* the one to repair, and ours */
    struct tables tables;
    if (info->dlpi_addr != objects[0].base || !read_tables(&tables, info) || !tables.relocations)
        return 0;
    for (size_t i = tables.relative_count; i < tables.relocation_bytes / sizeof(Elf64_Rela); i++) {
        const Elf64_Rela *relocation = &tables.relocations[i];
        const Elf64_Sym *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
        uintptr_t *slot = (uintptr_t *)(tables.base + relocation->r_offset);
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_size == sizeof *slot && (uintptr_t)slot % sizeof *slot == 0 &&
            (uintptr_t)slot != tables.base + symbol->st_value &&
            (object_holds(&objects[1], (const void *)*slot) ||
             symbols_is_wrapper((const void *)*slot)))
            store(&tables, slot, tables.base + symbol->st_value);
    }
    return 1;
}

void symbols_return_variables(const struct object *object)
{
    struct object objects[2] = {*object};
    if (object_at(symbols_find, &objects[1]) && object->position > objects[1].position)
        objects_each(repair_object, objects);
}

struct redirection {
    uintptr_t base;
    const char *name;
    const void *function;
};

static void redirect_among(const struct tables *tables, const Elf64_Rela *relocations, size_t bytes,
                           const struct redirection *redirection)
{
    for (size_t i = 0; i < bytes / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (strcmp(tables->strings + symbol->st_name, redirection->name) == 0)
            store(tables, (uintptr_t *)(tables->base + relocations[i].r_offset),
                  (uintptr_t)redirection->function);
    }
}

static int redirect_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const struct redirection *redirection = data;
    struct tables tables;
    if (info->dlpi_addr != redirection->base || !read_tables(&tables, info))
        return 0;
    redirect_among(&tables, tables.relocations, tables.relocation_bytes, redirection);
    redirect_among(&tables, tables.calls, tables.call_bytes, redirection);
    return 1;
}

void symbols_redirect(const void *inside, const char *name, const void *function)
{
    struct object object;
    if (object_at(inside, &object))
        objects_each(redirect_object, &(struct redirection){object.base, name, function});
}
