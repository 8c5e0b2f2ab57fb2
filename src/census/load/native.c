/* Finds the function, file and line of an address in a program or shared object, with elfutils. */
#include "census/load/native.h"

#include "names/demangle.h"
#include "names/label.h"
#include "names/origin.h"
#include "names/python.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define FITS_ANY(text, patterns) fits_any(text, patterns, sizeof(patterns) / sizeof *(patterns))

enum {
    DEEPEST_SCOPE = 256,
    LONGEST_WHOLE_TEMPLATE = 48
};

struct object_file {
    Dwfl *session;
    Dwfl_Module *module; /* NULL when it is no object */
};

static bool fits_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; text && i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bits;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &bits, &address);
    for (int i = 0; wanted && i < size; i++, wanted += 2) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bits[i]);
        if (strncmp(wanted, digits, 2) != 0)
            return false;
    }
    return !wanted || !*wanted;
}

/* Files are told apart by inode, since one file has many paths and its debug data is large. */
static Dwfl_Module *open_object(struct census *census, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const uint64_t file[] = {status.st_dev, status.st_ino};
    union index_value *slot = SLOT(&census->scratch->objects, digest_of(file, sizeof file, 0));
    if (slot->pointer)
        return ((struct object_file *)slot->pointer)->module;
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct object_file *object = NEW(struct object_file);
    slot->pointer = object;
    /* A report must never contact a server. */
    unsetenv("DEBUGINFOD_URLS");
    object->session = must(dwfl_begin(&callbacks));
    object->module = dwfl_report_elf(object->session, path, path, -1, 0, true);
    dwfl_report_end(object->session, NULL, NULL);
    return object->module;
}

/* Returns NULL, and adds a note, when the file is gone or has changed. */
static Dwfl_Module *module_of(struct census *census, const char *path, const char *build_id)
{
    Dwfl_Module *module = open_object(census, path);
    if (module && has_build_id(module, build_id))
        return module;
    census_note(census, "%s %s, so its frames show as addresses.", path,
                module ? "has changed since the run" : "cannot be read here");
    return NULL;
}

static enum ownership ownership_of(const struct census *census, const char *path,
                                   const char *symbol, const char *file)
{
    static const char *const runtimes[] = {
        "libcuda.so*", "libcudart*",  "libnvrtc*",  "libnvJitLink*", "libc.so*",
        "libc-*",      "libpthread*", "libstdc++*", "ld-*",          "libffi*",
        "libpython*",  "python",      "python3*",   "_ctypes*",      "lib?san.so*"};
    /* These are the static runtime, and the code that nvcc writes for <<<>>>. */
    static const char *const stubs[] = {
        "cuda[A-Z]*", "__cuda*", "libcudart_static*", "*__device_stub_*", "_ZL*__cudaLaunchKernel*",
        "_start"};
    static const char *const headers[] = {
        "/usr/include/*",   "/usr/lib/*",       "/usr/local/cuda*",   "*/include/crt/*",
        "*/cuda_runtime.h", "*/include/cccl/*", "*/include/thrust/*", "*/include/cub/*",
        "*tmpxft_*",        "*.cudafe1.stub.c"};
    static const char *const system_folders[] = {"/usr/lib/*", "/usr/lib64/*", "/lib/*", "/lib64/*",
                                                 "/usr/local/cuda*"};
    const char *name = basename(path);
    if (FITS_ANY(name, runtimes) || (file ? FITS_ANY(file, headers) : FITS_ANY(symbol, stubs)))
        return PLACE_FRAMEWORK;

    bool installed =
        FITS_ANY(path, system_folders) || names_library(name) || names_python_installed_path(path);
    vector_each(package, &census->options.own_packages)
        installed &= strncmp(name, *package, strlen(*package)) != 0;
    if (installed)
        return PLACE_INSTALLED;
    return file ? PLACE_OWN : symbol ? PLACE_OWN_WITHOUT_LINE : PLACE_INSTALLED;
}

struct source_line {
    const char *file;
    int number;
};

/* A template's name can fill pages, and cutting its middle would lose the function. */
static char *function_name(const char *symbol)
{
    char *name = must(names_demangle(symbol));
    if (strlen(name) <= LONGEST_WHOLE_TEMPLATE || !strchr(name, '<'))
        return name;
    free(name);
    return must(names_label(symbol));
}

static void add_place(struct census *census, place_list *places, const char *path, uint64_t address,
                      const char *symbol, struct source_line source)
{
    if (source.number <= 0)
        source.file = NULL;
    const char *line =
        source.file
            ? place_line(census, source.file, basename(source.file), source.number)
            : text_pool_take(&census->texts, text_format("%s+0x%" PRIx64, basename(path), address));
    *APPEND(places) = (struct place){
        .function = symbol ? text_pool_take(&census->texts, function_name(symbol)) : line,
        .line = line,
        .symbol = text_pool_add(&census->texts, symbol),
        .ownership = ownership_of(census, path, symbol, source.file),
        .is_interpreter = symbol && strncmp(symbol, "_PyEval_", strlen("_PyEval_")) == 0};
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static struct source_line call_site_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source_line){0};
    return (struct source_line){dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

/* dwfl_module_addrdie needs .debug_aranges, which clang does not write. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    for (Dwarf_CU *each = NULL; dwarf_get_units(dwarf, each, &each, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) == 1)
            return true;
    return false;
}

typedef VECTOR(Dwarf_Die) scope_list;

/* The scopes below `parent` that hold the address, innermost first. dwarf_getscopes gives up, and
 * leaks, on a function that was inlined from another unit, as in every build with LTO. */
static bool find_scopes(Dwarf_Die *parent, Dwarf_Addr address, scope_list *scopes, int depth)
{
    Dwarf_Die child;
    for (int end = depth ? dwarf_child(parent, &child) : 1; !end;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) == 1) {
            find_scopes(&child, address, scopes, depth - 1);
            *APPEND(scopes) = child;
            return true;
        }
    }
    /* A function may be described inside a namespace, a class or another function. */
    for (int end = depth ? dwarf_child(parent, &child) : 1; !end;
         end = dwarf_siblingof(&child, &child))
        if (find_scopes(&child, address, scopes, depth - 1))
            return true;
    return false;
}

/* Adds the inlined functions, innermost first, and gives the line in the one that holds them. */
static struct source_line add_inlined(struct census *census, place_list *places, const char *path,
                                      Dwfl_Module *module, uint64_t address)
{
    struct source_line source = {0};
    Dwarf_Addr bias;
    Dwarf_Die unit;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    Dwarf_Line *line = dwarf && find_unit(dwarf, address - bias, &unit)
                           ? dwarf_getsrc_die(&unit, address - bias)
                           : NULL;
    if (!line)
        return source;
    source.file = dwarf_linesrc(line, NULL, NULL);
    dwarf_lineno(line, &source.number);

    scope_list scopes = {0};
    find_scopes(&unit, address - bias, &scopes, DEEPEST_SCOPE);
    vector_each(scope, &scopes) {
        if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
            add_place(census, places, path, address, name_of(scope), source);
            source = call_site_of(&unit, scope);
        }
    }
    free(scopes.items);
    return source;
}

void native_places(struct census *census, const char *path, const char *build_id, uint64_t address,
                   place_list *places)
{
    Dwfl_Module *module = module_of(census, path, build_id);
    struct source_line source = {0};
    const char *symbol = NULL;
    if (module) {
        GElf_Off offset;
        GElf_Sym entry;
        source = add_inlined(census, places, path, module, address);
        symbol = dwfl_module_addrinfo(module, address, &offset, &entry, NULL, NULL, NULL);
        /* In a stripped file the nearest symbol is someone else's. */
        if (symbol && offset >= entry.st_size)
            symbol = NULL;
    }
    char *unversioned = symbol ? must(strndup(symbol, strcspn(symbol, "@"))) : NULL;
    add_place(census, places, path, address, unversioned, source);
    free(unversioned);
    vector_reverse(places);
}

void native_objects_free(struct census *census)
{
    index_each(each, &census->scratch->objects) {
        struct object_file *object = each.slot->value.pointer;
        if (object)
            dwfl_end(object->session);
        free(object);
    }
    index_free(&census->scratch->objects);
}
