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

enum {
    OPEN_FOLDERS = 16
};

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
    };
    char *pattern = text_format("%s/kprof-cold-XXXXXX", variable_text("TMPDIR") ?: "/tmp");
    char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!folder)
        FAIL("--cold: cannot create %s: %s", pattern, strerror(errno));
    free(pattern);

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
