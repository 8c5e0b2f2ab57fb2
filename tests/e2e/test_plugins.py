"""Libraries that load, define or wait for CUDA in unusual ways behave as without the preload."""

import os
import signal
import sys

import pytest
from export_lab import CACHE, installed
from guest_lab import LINKED
from time_lab import need_cupti

HOST = """
int main(int argc, char **argv)
{
    alarm(20);
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        printf("%d\\n", ((int (*)(void))dlsym(plugin, "start"))());
        dlclose(plugin);
    }
}
"""


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_a_plugin_with_a_lazy_stub_of_the_same_name(lab, build, mode):
    plugin = build(
        "lazy.so",
        f"""
        int cuInit(unsigned flags)
        {{
            void *driver = dlopen("libcuda.so.1", RTLD_NOW | {mode});
            return ((int (*)(unsigned))dlsym(driver, "cuInit"))(flags);
        }}
        int start(void) {{ return 7 + cuInit(0); }}
        """,
    )
    assert lab.run(build("host", HOST), plugin).stdout == "7\n"


@pytest.mark.parametrize("disabled", ["0", "1"])
@pytest.mark.parametrize("relro", ["relro", "norelro"])
def test_a_plugin_with_a_variable_of_the_same_name(lab, build, relro, disabled):
    plugin = build(
        "variables.so",
        """
        int (*cuInit)(unsigned);
        int start(void)
        {
            cuInit = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
            return 7 + cuInit(0);
        }
        """,
        f"-Wl,-z,{relro}",
    )
    assert lab.run(build("host", HOST), plugin, KPROF_DISABLE=disabled).stdout == "7\n"


def test_a_constructor_that_waits_for_a_thread_that_launches(lab, build, libcuda):
    source = """
        static void *work(void *unused) { return (void *)(long)launch(); }
        __attribute__((constructor)) static void begin(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, work, NULL);
            pthread_join(thread, NULL);
        }
        int start(void) { return 0; }
    """
    run = lab.run(build("host", HOST), build("waits.so", LINKED + source, libcuda))
    assert run.launches == {"k": 1}


def test_a_pending_dlerror_outlives_the_first_calls(lab, build, libcuda):
    source = 'int main(void) { dlopen("absent.so", RTLD_NOW); launch(); puts(dlerror()); }'
    assert lab.run(build("app", LINKED + source, libcuda)).stdout.startswith("absent.so: ")


def test_a_function_from_the_default_scope_outlives_dlclose(lab, build):
    runtime = build("libcudart.so", "int cudaGraphLaunch() { return 7; }")
    source = """
        int main(int argc, char **argv)
        {
            void *runtime = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
            int (*replay)(void *, void *) = dlsym(NULL, "cudaGraphLaunch");
            dlclose(runtime);
            printf("%d", replay(NULL, NULL));
        }
    """
    app = build("app", source)
    assert lab.run(app, runtime).stdout == lab.bare(app, runtime).stdout == "7"


def test_plugins_at_one_address_reach_their_own_copies(lab, build):
    plugins = []
    for number in (1, 2):
        runtime = build(
            f"{number}/libcudart-{number}.so", f"int cudaGraphLaunch() {{ return {number}; }}"
        )
        source = "int cudaGraphLaunch(); int start(void) { return cudaGraphLaunch(NULL, NULL); }"
        plugins.append(build(f"{number}/plugin.so", source, runtime))
    run = lab.run(build("host", HOST), *plugins, *plugins)
    assert run.stdout.split() == ["1", "2", "1", "2"]
    # These copies have no symbol versions, and are hooked all the same.
    assert run.totals["refused"] == 4


@pytest.mark.parametrize("busy", [0, 1])
def test_a_fork_handler_that_calls_cuda_in_the_child_before_ours_runs(lab, build, libcuda, busy):
    if busy:
        lab.skip_under_asan("ASan's allocator can deadlock in the child of a threaded fork")
    library = """
        static void refused(void) { cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL); }
        __attribute__((constructor)) static void begin(void) { pthread_atfork(0, 0, refused); }
        static void *work(void *unused) { for (;;) launch(); }
        int start(void)
        {
            pthread_t thread;
            int status = launch() || (BUSY && pthread_create(&thread, NULL, work, NULL));
            for (int i = 0; i < 50 && !status; i++)
                fork() ? wait(&status) : _exit(0);
            return !!status;
        }
    """
    linked = build("forks.so", LINKED + library, libcuda, f"-DBUSY={busy}")
    app = build(
        "app", "int start(); int main(void) { alarm(60); _exit(start()); }", linked, libcuda
    )
    run = lab.run(app, STANDIN_TALLY=None)
    assert (run.totals["processes"], run.totals["refused"]) == (51, 50)


def test_a_fork_handler_that_waits_for_a_thread_that_launches(lab, build, libcuda):
    library = """
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        static volatile int holding, forking;
        static void lock(void) { forking = 1; pthread_mutex_lock(&mutex); }
        static void unlock(void) { pthread_mutex_unlock(&mutex); }
        __attribute__((constructor)) static void begin(void)
        {
            pthread_atfork(lock, unlock, unlock);
        }
        static void *work(void *unused)
        {
            pthread_mutex_lock(&mutex);
            for (holding = 1; !forking;) usleep(100);
            launch();
            unlock();
        }
        int start(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, work, NULL);
            while (!holding) usleep(100);
            if (!fork()) _exit(0);
            return wait(NULL) < 0 || pthread_join(thread, NULL);
        }
    """
    linked = build("forks.so", LINKED + library, libcuda)
    app = build(
        "app", "int start(); int main(void) { alarm(20); return start(); }", linked, libcuda
    )
    assert lab.run(app).launches == {"k": 1}


def test_a_child_forked_under_pushes_that_were_too_deep_pops_them_all(lab, build):
    source = """
        #include <nvtx3/nvToolsExt.h>
        int main(void)
        {
            nvtxRangeId_t id = nvtxRangeStartA("makes room by ending");
            for (int i = 0; i < 130; i++) nvtxRangePushA("deep");
            nvtxRangeEnd(id);
            nvtxRangePushA("last");
            if (fork()) return wait(NULL) < 0;
            for (int i = 0; i < 131; i++) nvtxRangePop();
        }
    """
    run = lab.run(build("app", source, f"-I{lab.nvrtc().parents[1]}/include"))
    assert not any("unbalanced" in note for note in run.report["notes"])


def test_an_allocator_that_is_locked_until_its_own_fork_handler_runs(lab, build, libcuda):
    lab.skip_under_asan("ASan has an allocator of its own")
    # Registered after ours, its handler runs after ours. A real one would hang where this exits.
    source = """
        static volatile int is_locked;
        static void lock(void) { is_locked = 1; }
        static void unlock(void) { is_locked = 0; }
        void __libc_free(void *);
        void free(void *block) { block && is_locked ? _exit(1) : __libc_free(block); }
        int main(void)
        {
            int status = launch() || pthread_atfork(lock, unlock, unlock);
            fork() ? wait(&status) : _exit(status);
            return !!status;
        }
    """
    app = build("app", LINKED + source, libcuda, "-rdynamic")
    lab.bare(app)
    assert lab.run(app).launches == {"k": 1}


def test_a_child_forked_during_a_stack_walk_can_load_libraries(lab, build, libcuda):
    lab.skip_under_asan("ASan's allocator can deadlock in the child of a threaded fork")
    source = """
        static void *work(void *unused) { for (;;) launch(); }
        int main(int argc, char **argv)
        {
            pthread_t thread;
            launch();
            pthread_create(&thread, NULL, work, NULL);
            for (int i = 0, status; i < 300; i++) {
                if (!fork()) _exit(alarm(10) || !dlopen(argv[1], RTLD_NOW));
                if (wait(&status) < 0 || status) _exit(1);
            }
            _exit(0);
        }
    """
    app = build("app", LINKED + source, libcuda)
    assert lab.run(app, build("empty.so", ""), KPROF_STACKS="native").launches["k"] > 1


def test_exit_from_a_handler_on_a_small_signal_stack(lab, build, libcuda):
    lab.skip_under_asan("ASan's frames are larger")
    source = """
        #include <signal.h>
        #include <sys/mman.h>
        static void leave(int number) { _exit(7); }
        int main(void)
        {
            /* Below the stack lies nothing that may be touched. 8192 is the classic SIGSTKSZ. */
            size_t guard = 65536, size = 8192;
            char *stack = mmap(0, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(stack += guard, size, PROT_READ | PROT_WRITE);
            sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL);
            sigaction(SIGTERM, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, 0);
            return launch() || raise(SIGTERM);
        }
    """
    run = lab.run(build("app", LINKED + source, libcuda, "-Wl,-z,now"), status=7)
    assert run.endings == ["exit"]
    assert run.folder.name in run.stderr


def test_exit_from_a_signal_handler_that_has_interrupted_us(lab, build, libcuda):
    need_cupti(lab)
    nvtx = installed(CACHE / "cuda-12/lib/libnvToolsExt.so.1")
    source = """
        #include <signal.h>
        void exit(int), nvtxRangeEnd(long);
        long nvtxRangeStartA(const char *);
        static void leave(int number) { alarm(20); signal(number, SIG_DFL); exit(0); }
        int main(void)
        {
            launch();
            nvtxRangeEnd(nvtxRangeStartA("busy"));
            sigaction(SIGALRM, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_NODEFER}, 0);
            for (ualarm(5000, 0);;) nvtxRangeEnd(nvtxRangeStartA("busy"));
        }
    """
    app = build("app", LINKED + source, libcuda, nvtx, f"-Wl,-rpath,{nvtx.parent}")
    for _ in range(8):
        assert lab.run(app, KPROF_GPU_TIME=1).launches == {"k": 1}


def test_a_library_that_claims_cupti_while_we_load_it(lab, build, libcuda):
    need_cupti(lab)
    library = """
        int cuptiSubscribe();
        extern volatile int loading;
        static void ignore(void) {}
        __attribute__((constructor)) static void begin(void)
        {
            void *subscriber;
            loading = 1;
            usleep(300000);
            cuptiSubscribe(&subscriber, ignore, 0);
        }
    """
    source = """
        volatile int loading;
        static void *load(void *path) { return dlopen(path, RTLD_NOW); }
        int main(int argc, char **argv)
        {
            pthread_t thread;
            alarm(20);
            pthread_create(&thread, NULL, load, argv[1]);
            while (!loading) usleep(100);
            return launch() || pthread_join(thread, NULL);
        }
    """
    rival = build("rival.so", library, lab.standin / "libcupti.so.13")
    app = build("app", LINKED + source, libcuda, "-rdynamic")
    assert lab.run(app, rival, KPROF_GPU_TIME=1).launches == {"k": 1}


@pytest.mark.parametrize("closed", [1, 2])
def test_output_to_a_closed_standard_stream_misses_the_trace(lab, build, libcuda, closed):
    # As another thread might, this writes at the very moment at which we have the trace open.
    source = f"""
        static int written;
        int posix_fallocate64(int fd, long from, long length)
        {{
            written += write({closed}, (char[64]){{"the program's output"}}, 64) > 0;
            return ftruncate(fd, from + length);
        }}
        int main(void)
        {{
            close({closed});
            for (int i = 0; i < 2000; i++) launch();
            return written;
        }}
    """
    assert lab.run(build("app", LINKED + source, libcuda, "-rdynamic")).launches == {"k": 2000}


def test_one_image_loaded_over_and_over_takes_one_record_each_time(lab, build, libcuda):
    source = "int main(void) { for (int i = 0; i < 5000; i++) launch(); }"
    run = lab.run(build("app", LINKED + source, libcuda))
    assert run.launches == {"k": 5000}
    assert run.size < 5000 * 100


@pytest.fixture
def app(build, libcuda):
    return build("app", LINKED + "int main(void) { return launch(); }", libcuda)


@pytest.mark.parametrize("order", [1, -1])
def test_beside_a_preload_that_wraps_dlvsym(lab, build, app, order):
    lab.skip_under_asan("ASan looks symbols up before the functions that it wraps can be called")
    wrapper = build(
        "wrapper.so",
        """
        void *dlvsym(void *handle, const char *name, const char *version)
        {
            void *(*next)(void *, const char *, const char *) = dlsym((void *)-1, "dlvsym");
            return next(handle, name, version);
        }
        """,
    )
    assert lab.run(app, preload=[lab.library, wrapper][::order]).launches == {"k": 1}


def test_the_closing_line_under_a_wrapper_that_closes_standard_error(lab, app):
    run = lab.run("timeout", "20", app)
    assert run.stderr == f"kprof: trace in {run.folder} (see `kprof report`)\n"


@pytest.mark.parametrize("wrapped", ["mkdir", "posix_fallocate64", "fstat64"])
def test_beside_a_preload_that_puts_ranges_around_libc(lab, build, app, wrapped):
    wrapper = build(
        "wrapper.so",
        f"""
        #include <nvtx3/nvToolsExt.h>
        long wrapper(long a, long b, long c) __asm__("{wrapped}");
        long wrapper(long a, long b, long c)
        {{
            nvtxRangePushA("{wrapped}");
            long result = ((long (*)(long, long, long))dlsym((void *)-1, "{wrapped}"))(a, b, c);
            nvtxRangePop();
            return result;
        }}
        """,
        f"-I{lab.nvrtc().parents[1]}/include",
    )
    # As in a child of a recorded process, NVTX is sent to us from the start.
    run = lab.run(app, preload=[lab.library, wrapper], NVTX_INJECTION64_PATH=lab.library)
    assert run.launches == {"k": 1}


def test_a_job_name_that_is_used_again_is_pointed_out(lab, app):
    job = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
    first = [lab.run(app, SLURM_PROCID=rank, **job) for rank in (0, 1)]
    assert not any("runs" in note for note in first[0].report["notes"])
    again = lab.run(app, SLURM_PROCID=0, **job)
    assert any("2 runs" in note for note in again.report["notes"])


@pytest.mark.parametrize("to_group", [False, True])
def test_run_delivers_a_signal_once(lab, to_group):
    # Real-time signals queue, so a second one could not hide behind the first.
    script = """if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMIN + 1])
        print("ready", flush=True)
        signal.sigwait([signal.SIGRTMIN + 1])
        count = 0
        while signal.sigtimedwait([signal.SIGRTMIN], 0):
            count += 1
        print(count)
    """
    command = [lab.command, "run", "-q", "--", sys.executable, "-c", script]
    with lab.start(*command, preload=[], popen={"start_new_session": True}) as process:
        assert process.stdout.readline() == "ready\n"
        (os.killpg if to_group else os.kill)(process.pid, signal.SIGRTMIN)
        process.send_signal(signal.SIGRTMIN + 1)
        assert process.stdout.read() == "1\n"
