"""We see the loaded objects, and never wait or crash, whatever the program does with them."""

import shutil
import struct

import pytest
from calls_lab import WRAPPERS, calls_of
from guest_lab import LINKED, unchanged

# A thread stays in its dl_iterate_phdr callback until `release`.
WALKER = """
int dl_iterate_phdr();
static volatile int is_inside, is_released;
static pthread_t walker;
static int stay(void)
{
    for (is_inside = 1; !is_released;) usleep(100);
    return 1;
}
static void *walk(void *unused) { dl_iterate_phdr(stay, NULL); }
static void hold(void)
{
    alarm(10);
    pthread_create(&walker, NULL, walk, NULL);
    while (!is_inside) usleep(100);
}
static int release(void)
{
    is_released = 1;
    return pthread_join(walker, NULL);
}
"""

# glibc's own dlclose, which a program gets through ctypes or RTLD_DEEPBIND.
UNSEEN_DLCLOSE = """
static int unseen_dlclose(void *handle)
{
    void *libc = dlopen("libdl.so.2", RTLD_NOW);
    return ((int (*)(void *))dlsym(libc, "dlclose"))(handle);
}
"""

# `forbid` gives a system call a seccomp action, as a container may. Status 77 means no seccomp.
SECCOMP = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
static void forbid(int call, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
        _exit(77);
}
"""


@pytest.fixture
def seccomp(lab, build):
    main = "int main(void) { forbid(SYS_getpid, SECCOMP_RET_ALLOW); }"
    with lab.start(build("probe", SECCOMP + main), preload=[]) as process:
        if process.wait() == 77:
            pytest.skip("not applicable: an emulator has no seccomp")
    return SECCOMP


@pytest.mark.parametrize("opens", [0, 1], ids=["alone", "with_dlopen"])
def test_a_walk_that_waits_for_the_caller(lab, build, libcuda, opens):
    source = """
        int start(void);
        static void *load(void *path) { return dlopen(path, RTLD_NOW); }
        int main(int argc, char **argv)
        {
            pthread_t opener;
            void *driver = dlopen("libcuda.so.1", RTLD_NOW);
            hold();
            if (OPENS) {
                pthread_create(&opener, NULL, load, argv[1]);
                usleep(100000);
            } else if (!dlsym(driver, "cuLaunchKernelEx") || dlclose(driver)) {
                return 1;
            }
            return start() || release() || (OPENS && pthread_join(opener, NULL));
        }
    """
    library = build("work.so", LINKED + "int start(void) { return launch(); }", libcuda)
    app = build("app", WALKER + source, library, libcuda, f"-DOPENS={opens}")
    run = unchanged(lab, app, build("empty.so", ""))
    assert run.launches == {"k": 1}
    assert run.kernels["k"]["built"] == "precompiled"


def test_a_child_forked_during_a_walk(lab, build, libcuda):
    source = """
        int main(void)
        {
            int status;
            hold();
            if (!fork()) {
                alarm(10);
                _exit(launch() || dlclose(dlopen("libcuda.so.1", RTLD_NOW)));
            }
            return release() || wait(&status) < 0 || status;
        }
    """
    run = unchanged(lab, build("app", LINKED + WALKER + source, libcuda))
    assert run.launches == {"k": 1}
    assert run.kernels["k"]["built"] == "precompiled"


def test_a_walk_that_waits_for_the_caller_with_a_dlclose_behind_it(lab, build, libcuda):
    source = """
        int main(int argc, char **argv)
        {
            pthread_t closer;
            void *library = dlopen(argv[1], RTLD_NOW);
            hold();
            pthread_create(&closer, NULL, dlclose, library);
            usleep(100000);
            return launch() || release() || pthread_join(closer, NULL);
        }
    """
    run = unchanged(lab, build("app", LINKED + WALKER + source, libcuda), build("empty.so", ""))
    assert run.launches == {"k": 1}


def test_a_child_forked_in_the_middle_of_a_dlclose(lab, build, libcuda):
    """Such a child has the list's lock held, and an object on the list that is not mapped."""
    source = """
        int munmap(), dladdr();
        int main(int argc, char **argv)
        {
            int status;
            struct { char *path, *start, *rest[2]; } library;
            char *last = dlsym(dlopen(argv[1], RTLD_NOW), "last");
            dladdr(last, &library);
            hold();
            munmap(library.start, last + 1 - library.start);
            if (!fork()) {
                alarm(10);
                _exit(launch());
            }
            _exit(wait(&status) < 0 || status);
        }
    """
    app = build("app", LINKED + WALKER + source, libcuda)
    assert unchanged(lab, app, build("gone.so", "char last = 1;")).launches == {"k": 1}


def test_a_preload_that_wraps_the_walk_in_a_lock(lab, build, libcuda):
    lab.skip_under_asan("ASan walks before this wrapper's calls can work, without kprof too")
    source = """
        static pthread_mutex_t lock;
        int dl_iterate_phdr(void *visitor, void *data)
        {
            int (*next)() = dlsym(RTLD_NEXT, "dl_iterate_phdr");
            alarm(10);
            pthread_mutex_lock(&lock);
            int result = next(visitor, data);
            pthread_mutex_unlock(&lock);
            return result;
        }
    """
    main = "int main(void) { hold(); return launch() || release(); }"
    app = build("app", LINKED + WALKER + main, libcuda)
    wrapper = build("wrap.so", source, "-D_GNU_SOURCE")
    assert unchanged(lab, app, after=[wrapper]).launches == {"k": 1}


def test_a_preload_that_looks_up_cuda_from_inside_mmap(lab, build, libcuda):
    """A list of this many libraries makes us call mmap while we hold its lock."""
    lab.skip_under_asan("ASan maps memory before this wrapper's calls can work")
    source = """
        void *mmap64(void *at, long size, int rights, int flags, int fd, long offset)
        {
            void *(*next)() = dlsym(RTLD_NEXT, "mmap64");
            alarm(10);
            dlsym(RTLD_DEFAULT, "cuDriverGetVersion");
            return next(at, size, rights, flags, fd, offset);
        }
    """
    main = """
        int main(int argc, char **argv)
        {
            while (*++argv)
                if (!dlopen(*argv, RTLD_NOW)) return 1;
            return launch();
        }
    """
    empty = build("empty.so", "")
    copies = [shutil.copy(empty, lab.folder / f"{number}.so") for number in range(300)]
    app = build("app", LINKED + main, libcuda)
    wrapper = build("wrap.so", source, "-D_GNU_SOURCE")
    run = unchanged(lab, app, *copies, after=[wrapper])
    assert run.launches == {"k": 1}
    assert run.kernels["k"]["built"] == "precompiled"


def test_a_signal_handler_that_exits_while_we_read_the_list(lab, build, libcuda):
    """The loop spends most of its time in our list, so most of the signals arrive there."""
    source = """
        #include <signal.h>
        #include <stdlib.h>
        static void *driver;
        static void clean_up(void) { alarm(10); _exit(launch() || dlclose(driver)); }
        static void *interrupt(void *thread) { usleep(20000); pthread_kill(thread, SIGTERM); }
        int main(void)
        {
            pthread_t other;
            driver = dlopen("libcuda.so.1", RTLD_NOW);
            dlsym(driver, "cuDriverGetVersion");
            atexit(clean_up);
            signal(SIGTERM, exit);
            pthread_create(&other, NULL, interrupt, pthread_self());
            pthread_detach(other);
            for (;;) dlsym(driver, "cuDriverGetVersion");
        }
    """
    app = build("app", LINKED + source, libcuda)
    for _ in range(5):
        run = lab.run(app)
        assert run.launches == run.executed == {"k": 1}


def test_a_native_stack_under_a_walk_that_waits(lab, build, libcuda):
    source = "int main(void) { cuInit(0); hold(); return launch() || release(); }"
    app = build("app", LINKED + WALKER + source, libcuda, "-g")
    run = unchanged(lab, app, KPROF_STACKS="native")
    assert run.by("function") == {"launch": 1}
    assert [stack.split(" ")[0] for stack in run.by("stack")] == ["main"]


def test_threads_that_load_beside_walks_and_unloads(lab, build, libcuda):
    source = """
        int dl_iterate_phdr();
        static int dawdle(void) { return !usleep(200); }
        static void *walk(void *unused) { for (;; usleep(200)) dl_iterate_phdr(dawdle, NULL); }
        static void *churn(void *path) { for (;; usleep(200)) dlclose(dlopen(path, RTLD_NOW)); }
        static void *work(void *unused) { for (int i = 0; i < 500; i++) launch(); }
        int main(int argc, char **argv)
        {
            pthread_t threads[5];
            void *(*jobs[])(void *) = {work, work, work, walk, churn};
            alarm(60);
            for (int i = 0; i < 5; i++) pthread_create(&threads[i], NULL, jobs[i], argv[1]);
            for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
            _exit(0);
        }
    """
    run = lab.run(build("app", LINKED + source, libcuda), build("empty.so", ""))
    assert run.launches == run.executed == {"k": 1500}
    assert run.kernels["k"]["built"] == "precompiled"


def test_threads_that_load_beside_failing_dlopens_and_unseen_unloads(lab, build, libcuda):
    """A dlopen that fails late has put its object on the list, and then frees it."""
    source = """
        static void *fail(void *path) { while (!dlopen(path, RTLD_NOW)) continue; _exit(1); }
        static void *churn(void *path) { for (;;) unseen_dlclose(dlopen(path, RTLD_NOW)); }
        static void *work(void *unused)
        {
            for (int i = 0; i < 2000; i++)
                if (launch()) _exit(2);
        }
        int main(int argc, char **argv)
        {
            pthread_t threads[4];
            void *(*jobs[])(void *) = {fail, churn, work, work};
            alarm(60);
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, jobs[i], argv[1 + i % 2]);
            _exit(pthread_join(threads[2], NULL) || pthread_join(threads[3], NULL));
        }
    """
    broken = build("broken.so", "int absent(void); int call(void) { return absent(); }")
    app = build("app", LINKED + UNSEEN_DLCLOSE + source, libcuda)
    run = lab.run(app, broken, build("empty.so", ""))
    assert run.launches == run.executed == {"k": 4000}
    assert run.kernels["k"]["built"] == "precompiled"


# Launches the kernel `copied` from an image that is first copied to `place`.
COPIED = r"""
static int launch_copy(char *place)
{
    void *module, *kernel;
    __builtin_strcpy(place, ".version 7.0\n.target sm_52\n.visible .entry copied(){ret;}");
    return cuModuleLoadData(&module, place) || cuModuleGetFunction(&kernel, module, "copied") ||
           cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}
"""


def test_memory_in_the_place_of_a_library_that_was_closed_unseen(lab, build, libcuda):
    source = """
        #include <sys/mman.h>
        int main(int argc, char **argv)
        {
            void *library = dlopen(argv[1], RTLD_NOW);
            char *page = (char *)((long)dlsym(library, "text") & -4096L);
            return !dlopen(argv[2], RTLD_NOW) || launch() || unseen_dlclose(library) ||
                   mmap(page, 4096, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page ||
                   launch_copy(page);
        }
    """
    app = build("app", LINKED + COPIED + UNSEEN_DLCLOSE + source, libcuda)
    run = lab.run(app, build("gone.so", "const char text[] = {1};"), build("empty.so", ""))
    assert run.kernels["copied"]["built"] == "loaded"


def test_a_native_stack_through_a_library_in_the_place_of_one_closed_unseen(lab, build, libcuda):
    source = """
        static void *kernel;
        static int fire(void) { return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L); }
        int main(int argc, char **argv)
        {
            void *module;
            launch();
            cuModuleLoadData(&module, ".version 7.0\\n.target sm_52\\n.visible .entry j(){ret;}");
            cuModuleGetFunction(&kernel, module, "j");
            for (int i = 1; i < argc; i++) {
                void *library = dlopen(argv[i], RTLD_NOW);
                int (*call)(void *) = dlsym(library, "call");
                if (call(fire) || unseen_dlclose(library)) return 1;
            }
        }
    """
    library = """
        char padding[SIZE];
        static int NAME(int (*fire)(void)) { return fire(); }
        int call(void *fire) { return NAME(fire); }
    """
    first = build("first.so", library, "-g", "-DNAME=first", "-DSIZE=8")
    other = build("other.so", library, "-g", "-DNAME=other", "-DSIZE=800")
    app = build("app", LINKED + UNSEEN_DLCLOSE + source, libcuda, "-g")
    stacks = lab.run(app, first, other, KPROF_STACKS="native").by("stack")
    assert [sum(name in stack for stack in stacks) for name in ("first", "other")] == [1, 1]


def test_a_library_whose_program_headers_are_at_the_end_of_its_file(lab, build, libcuda):
    """patchelf makes these. Only the headers say that `zeros` is not from the file."""
    library = build("moved.so", "char zeros[1000];")
    data = bytearray(library.read_bytes())
    (offset,), (size, count) = struct.unpack_from("Q", data, 32), struct.unpack_from("HH", data, 54)
    data += bytes(-len(data) % 8)
    struct.pack_into("Q", data, 32, len(data))
    library.write_bytes(data + data[offset : offset + size * count])
    source = """
        int main(int argc, char **argv)
        {
            return launch() || launch_copy(dlsym(dlopen(argv[1], RTLD_NOW), "zeros"));
        }
    """
    run = lab.run(build("app", LINKED + COPIED + source, libcuda), library)
    assert run.kernels["copied"]["built"] == "loaded"


def test_after_the_main_thread_has_ended(lab, build, libcuda):
    source = """
        static void *work(void *first) { pthread_join((pthread_t)first, NULL); _exit(launch()); }
        int main(void)
        {
            cuInit(0); /* This opens the trace, which would crash qemu 7.2 later on. */
            pthread_create(&(pthread_t){0}, NULL, work, (void *)pthread_self());
            pthread_exit(NULL);
        }
    """
    assert lab.run(build("app", LINKED + source, libcuda)).kernels["k"]["built"] == "precompiled"


@pytest.mark.parametrize("action", ["ERRNO | EPERM", "KILL_PROCESS"])
def test_where_process_vm_readv_is_refused(lab, build, libcuda, seccomp, action):
    source = """
        int main(void)
        {
            forbid(SYS_process_vm_readv, SECCOMP_RET_ACTION_HERE);
            hold();
            return launch() || release();
        }
    """.replace("ACTION_HERE", action)
    run = unchanged(lab, build("app", LINKED + WALKER + seccomp + source, libcuda))
    assert run.launches == {"k": 1}
    assert run.kernels["k"]["built"] == "precompiled"


def test_a_preload_that_wraps_open_under_a_seccomp_filter(lab, build, libcuda, seccomp):
    """The filter makes us open /proc for each read, also while we look for our wrappers."""
    lab.skip_under_asan("ASan opens files before this wrapper's calls can work")
    wrapper = """
        int open64(const char *path, int flags, int mode)
        {
            int (*next)() = dlsym(dlopen("libc.so.6", RTLD_NOW), "open64");
            return next(path, flags, mode);
        }
    """
    source = """
        int main(int argc, char **argv)
        {
            alarm(10);
            forbid(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
            return argc > 1 ? execl(argv[0], argv[0], NULL) : launch();
        }
    """
    wrappers = lab.library.parent / "kprof/libkprof-driver.so"
    preloads = [lab.library, wrappers, build("wrap.so", wrapper)]
    app = build("app", LINKED + seccomp + source, libcuda)
    run = lab.run(app, "again", preload=preloads, KPROF_CALLS="driver")
    assert "cuDevicePrimaryCtxRetain" in calls_of(run)


def test_where_the_list_cannot_be_read_at_all(lab, build, libcuda, seccomp):
    source = """
        int main(void)
        {
            forbid(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
            forbid(SYS_pread64, SECCOMP_RET_ERRNO | EPERM);
            return launch();
        }
    """
    assert unchanged(lab, build("app", LINKED + seccomp + source, libcuda)).launches == {"k": 1}


def test_wrapped_calls_where_the_list_cannot_be_read_at_all(lab, build, libcuda, seccomp):
    source = """
        __attribute__((constructor)) static void before_kprofs(void)
        {
            forbid(SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM);
            forbid(SYS_pread64, SECCOMP_RET_ERRNO | EPERM);
        }
    """
    preloads = [lab.library, WRAPPERS / "libkprof-driver.so", build("filter.so", seccomp + source)]
    app = build("app", LINKED + "int main(void) { return launch(); }", libcuda)
    assert lab.run(app, preload=preloads, KPROF_CALLS="driver").launches == {"k": 1}


def test_a_program_without_cuda_needs_no_process_vm_readv(lab, build, seccomp):
    source = """
        int main(int argc, char **argv)
        {
            forbid(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
            if (argc > 1) execl(argv[0], argv[0], NULL);
            return argc > 1 || dlclose(dlopen("libm.so.6", RTLD_NOW));
        }
    """
    unchanged(lab, build("app", seccomp + source), "again")
