/* Creates and removes the temporary compile caches of `kprof run --cold`. */
#include "cold.h"

#include "base/compiler.h"
#include "base/text.h"
#include "commands/commands.h"
#include "run/settings.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS = 16
};

/* FlashInfer keeps the cubins that it downloads inside its workspace. It cannot compile them, and
 * the machine may have no network. */
static void keep_flashinfer_downloads(void)
{
    const char *base = variable_text("FLASHINFER_WORKSPACE_BASE") ?: variable_text("HOME");
    if (!base || variable_text("FLASHINFER_CUBIN_DIR"))
        return;
    char *path = text_format("%s/.cache/flashinfer/cubins", base);
    setenv("FLASHINFER_CUBIN_DIR", path, 1);
    free(path);
}

static bool forbids_execution(const char *folder)
{
    struct statvfs system;
    return statvfs(folder, &system) == 0 && system.f_flag & ST_NOEXEC;
}

/* Triton and Inductor load shared libraries from their caches. */
static const char *choose_parent(void)
{
    const char *usual = variable_text("TMPDIR") ?: "/tmp";
    if (!forbids_execution(usual))
        return usual;
    const char *const others[] = {
        "/tmp", "/var/tmp", variable_text("XDG_CACHE_HOME"), variable_text("HOME"),
        ".",    "/dev/shm"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (others[i] && access(others[i], W_OK | X_OK) == 0 && !forbids_execution(others[i]))
            return others[i];
    complain("--cold: %s is mounted noexec, so Triton cannot load from it; set TMPDIR", usual);
    return usual;
}

char *cold_caches_begin(void)
{
    static const struct {
        const char *variable, *folder;
    } caches[] = {
        {"CUPY_CACHE_DIR", "cupy"},
        {"TRITON_CACHE_DIR", "triton"},
        {"TORCHINDUCTOR_CACHE_DIR", "inductor"},
        {"PYTORCH_KERNEL_CACHE_PATH", "jiterator"},
        {"CUDA_CACHE_PATH", "driver"},
        {"WARP_CACHE_PATH", "warp"},
        {"NUMBA_CACHE_DIR", "numba"},
        {"VLLM_CACHE_ROOT", "vllm"},
        {"FLASHINFER_WORKSPACE_BASE", "flashinfer"},
        {"DG_JIT_CACHE_DIR", "deepgemm"},
        {"JAX_COMPILATION_CACHE_DIR", "jax"},
    };
    char *pattern = text_format("%s/kprof-cold-XXXXXX", choose_parent());
    char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        FAIL("--cold: cannot create %s: %s", pattern, strerror(errno));
    free(pattern);

    keep_flashinfer_downloads();
    /* Most JAX programs name their cache in code, which has priority over the variable. */
    setenv("JAX_ENABLE_COMPILATION_CACHE", "false", 1);
    for (size_t i = 0; i < sizeof caches / sizeof *caches; i++) {
        char *path = text_format("%s/%s", folder, caches[i].folder);
        mkdir(path, 0700);
        setenv(caches[i].variable, path, 1);
        free(path);
    }
    return folder;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void cold_caches_end(char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(folder);
}
