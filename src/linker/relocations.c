/* Changes what the references of a loaded object are bound to. */
#include "linker/relocations.h"

#include "linker/fork_gate.h"
#include "linker/objects.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void store(const struct object *object, uintptr_t *slot, uintptr_t value)
{
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot / size * size;
    bool is_read_only =
        page >= object->relro_start / size * size && page < object->relro_end / size * size;
    /* Another thread must not make the page read-only again before we have written. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    fork_gate_enter();
    pthread_mutex_lock(&lock);
    if (!is_read_only || mprotect((void *)page, size, PROT_READ | PROT_WRITE) == 0) {
        *slot = value;
        if (is_read_only)
            mprotect((void *)page, size, PROT_READ);
    }
    pthread_mutex_unlock(&lock);
    fork_gate_leave();
}

static const Elf64_Sym *symbol_of(const struct object *object, const Elf64_Rela *relocation)
{
    return (const Elf64_Sym *)object->tables.symbols + ELF64_R_SYM(relocation->r_info);
}

void relocations_restore_variables(const struct object *object, bool (*is_export)(const void *))
{
    const struct object_tables *tables = &object->tables;
    const Elf64_Rela *all = (const Elf64_Rela *)tables->relocations;
    for (size_t i = tables->relative_count; all && i < tables->relocation_bytes / sizeof *all;
         i++) {
        const Elf64_Sym *symbol = symbol_of(object, &all[i]);
        uintptr_t *slot = (uintptr_t *)(object->base + all[i].r_offset);
        uintptr_t own = object->base + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_size == sizeof *slot && (uintptr_t)slot % sizeof *slot == 0 &&
            (uintptr_t)slot != own && *slot != own && is_export((const void *)*slot))
            store(object, slot, own);
    }
}

static bool imports(const struct object *object, uintptr_t table, size_t bytes,
                    bool (*is_wanted)(const char *name))
{
    const Elf64_Rela *all = (const Elf64_Rela *)table;
    for (size_t i = 0; all && i < bytes / sizeof *all; i++) {
        const Elf64_Sym *symbol = symbol_of(object, &all[i]);
        if (symbol->st_name && symbol->st_shndx == SHN_UNDEF &&
            is_wanted((const char *)object->tables.strings + symbol->st_name))
            return true;
    }
    return false;
}

bool relocations_import(const struct object *object, bool (*is_wanted)(const char *name))
{
    const struct object_tables *tables = &object->tables;
    return imports(object, tables->calls, tables->call_bytes, is_wanted) ||
           imports(object, tables->relocations, tables->relocation_bytes, is_wanted);
}

static void redirect(const struct object *object, uintptr_t table, size_t bytes, const char *name,
                     const void *function)
{
    const Elf64_Rela *all = (const Elf64_Rela *)table;
    const char *strings = (const char *)object->tables.strings;
    for (size_t i = 0; i < bytes / sizeof *all; i++)
        if (strcmp(strings + symbol_of(object, &all[i])->st_name, name) == 0)
            store(object, (uintptr_t *)(object->base + all[i].r_offset), (uintptr_t)function);
}

void relocations_redirect(const void *inside, const char *name, const void *function)
{
    struct object object;
    if (!object_at(inside, &object))
        return;
    redirect(&object, object.tables.relocations, object.tables.relocation_bytes, name, function);
    redirect(&object, object.tables.calls, object.tables.call_bytes, name, function);
}
