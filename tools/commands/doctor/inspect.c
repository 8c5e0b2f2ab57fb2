/* Loads libraries and tries folders for `kprof doctor`, in a child process, with a function for
 * each topic. */
#include "inspect.h"

#include "base/compiler.h"
#include "base/span.h"
#include "commands/query.h"
#include "formats/json.h"
#include "run/folder.h"
#include "run/wrappers.h"

#include <cuda.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Calls a function of a dlopen'd library. Gives CUDA_ERROR_NOT_FOUND if it is missing. */
#define CALL(library, function, ...)                              \
    __extension__({                                               \
        __typeof__(function) *found_ = dlsym(library, #function); \
        found_ ? found_(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND;      \
    })

static void put(json_t *answer, const char *key, const char *text)
{
    json_object_set_new(answer, key, json_of_bytes(text));
}

static void put_path(json_t *answer, const char *path)
{
    char *real = realpath(path, NULL);
    put(answer, "path", real ? real : path);
    free(real);
}

static void *open_library(json_t *answer, const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) {
        put(answer, "error", dlerror());
        return NULL;
    }
    put_path(answer, map->l_name);
    return library;
}

static void inspect_library(json_t *answer, const char *name)
{
    void *library = open_library(answer, name);
    struct link_map *map;
    Dl_info info;
    if (library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 &&
        dladdr(dlsym(library, "dlsym"), &info))
        json_object_set_new(answer, "hooks_dlsym",
                            json_boolean(strcmp(info.dli_fname, map->l_name) == 0));
}

static int count_wrapper(struct dl_phdr_info *object, UNUSED size_t size, void *count)
{
    *(int *)count += string_starts_with(basename(object->dlpi_name), WRAPPER_FILE_START);
    return 0;
}

static void inspect_preload(json_t *answer, UNUSED const char *argument)
{
    Dl_info info;
    void *function = dlsym(RTLD_DEFAULT, "kprof_api_phase");
    if (function && dladdr(function, &info))
        put_path(answer, info.dli_fname);
    int wrappers = 0;
    dl_iterate_phdr(count_wrapper, &wrappers);
    json_object_set_new(answer, "wrappers", json_integer(wrappers));
}

static void list_libraries(json_t *paths, char *folder)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (fnmatch("lib*.so.*", entry->d_name, 0) == 0) {
            char *path = text_format("%s/%s", folder, entry->d_name);
            json_array_append_new(paths, json_of_bytes(path));
            free(path);
        }
    }
    if (listing)
        closedir(listing);
    free(folder);
}

/* Lists the libraries that ldconfig may not know: in LD_LIBRARY_PATH and in the toolkit. */
static void inspect_libraries(json_t *answer, UNUSED const char *argument)
{
    json_t *paths = json_array();
    const char *searched = getenv("LD_LIBRARY_PATH") ?: "";
    for (struct span folder; span_next_word(&searched, ":;", &folder);)
        list_libraries(paths, must(strndup(folder.start, folder.length)));
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits; i++) {
        if (toolkits[i] && *toolkits[i]) {
            list_libraries(paths, text_format("%s/lib64", toolkits[i]));
            list_libraries(paths, text_format("%s/lib", toolkits[i]));
        }
    }
    json_object_set_new(answer, "paths", paths);
}

static json_t *devices_of(void *driver)
{
    json_t *devices = json_array();
    int count = 0;
    CALL(driver, cuDeviceGetCount, &count);
    for (int i = 0; i < count; i++) {
        CUdevice device = i;
        char name[256] = "unnamed GPU";
        CALL(driver, cuDeviceGet, &device, i);
        CALL(driver, cuDeviceGetName, name, sizeof name - 1, device);
        json_array_append_new(devices, json_of_bytes(name));
    }
    return devices;
}

static void print_answer(const json_t *answer)
{
    putchar('\n');
    json_dumpf(answer, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
}

static void inspect_driver(json_t *answer, UNUSED const char *argument)
{
    void *driver = open_library(answer, "libcuda.so.1");
    if (!driver)
        return;
    int version = 0;
    if (CALL(driver, cuDriverGetVersion, &version) == CUDA_SUCCESS)
        json_object_set_new(answer, "version", json_integer(version));
    print_answer(answer); /* a partial answer, in case cuInit never returns */

    CUresult result = CALL(driver, cuInit, 0);
    const char *name = NULL;
    json_object_set_new(answer, "result", json_integer(result));
    if (result == CUDA_SUCCESS)
        json_object_set_new(answer, "devices", devices_of(driver));
    else if (CALL(driver, cuGetErrorName, result, &name) == CUDA_SUCCESS && name)
        put(answer, "result_name", name);
}

static int find_cupti(struct dl_phdr_info *object, UNUSED size_t size, void *path)
{
    bool is_cupti = string_starts_with(basename(object->dlpi_name), "libcupti");
    if (is_cupti)
        *(const char **)path = object->dlpi_name;
    return is_cupti;
}

/* Runs under the preload, which looks for CUPTI at cuInit. `runtime` is a library that the profiled
 * program would have loaded by then, or "". */
static void inspect_cupti(json_t *answer, const char *runtime)
{
    if (*runtime && !dlopen(runtime, RTLD_LAZY | RTLD_LOCAL))
        put(answer, "error", dlerror());
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (driver)
        CALL(driver, cuInit, 0);
    const char *path = NULL;
    dl_iterate_phdr(find_cupti, &path);
    void *cupti = path ? open_library(answer, path) : NULL;
    int (*get_version)(uint32_t *) = cupti ? dlsym(cupti, "cuptiGetVersion") : NULL;
    uint32_t version;
    if (get_version && get_version(&version) == 0)
        json_object_set_new(answer, "version", json_integer(version));
}

/* The folder is created only on first use, so this tests its nearest parent that exists. */
static void inspect_folder(json_t *answer, const char *folder)
{
    char *path = text_format("%s%s", *folder == '/' ? "/" : "./", folder);
    struct stat status;
    while (lstat(path, &status) != 0 && errno == ENOENT && strchr(path, '/'))
        *strrchr(path, '/') = '\0';
    char *test_file = text_format("%s/.kprof-XXXXXX", path);
    int fd = mkstemp(test_file);
    int error = fd < 0 ? errno : 0;
    if (fd >= 0) {
        unlink(test_file);
        error = posix_fallocate(fd, 0, 1);
        json_object_set_new(answer, "has_locks", json_boolean(flock(fd, LOCK_EX | LOCK_NB) == 0));
    }
    if (error)
        put(answer, "error", strerror(error));
    struct statvfs system;
    if (fd >= 0 && fstatvfs(fd, &system) == 0 && system.f_blocks)
        json_object_set_new(answer, "free_bytes",
                            json_integer(NUMBER(system.f_bavail * system.f_frsize)));
    json_object_set_new(answer, "remote", json_boolean(folder_is_remote(*path ? path : "/")));
    free(test_file);
    free(path);
}

void inspect(const char *topic, const char *argument)
{
    static void (*const inspectors[])(json_t *, const char *) = {inspect_preload,   inspect_driver,
                                                                 inspect_cupti,     inspect_library,
                                                                 inspect_libraries, inspect_folder};
    long position = choice_of("--inspect", "preload|driver|cupti|library|libraries|folder", topic);
    json_t *answer = json_object();
    inspectors[position](answer, argument);
    print_answer(answer);
    _exit(0); /* skips the libraries' exit handlers, which are not being checked */
}
