"""Libraries that load, define or wait for CUDA in unusual ways behave as without the preload."""

import os
import signal
import subprocess
import sys

import pytest
from export_lab import CACHE, installed
from time_lab import need_cupti

PRELUDE = """
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
"""

LINKED = """
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuModuleLoadData(),
    cuModuleGetFunction(), cuModuleUnload(), cuLaunchKernel();
static int launch(void)
{
    void *context, *module, *kernel;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           cuModuleLoadData(&module, ".version 7.0\\n.target sm_52\\n.visible .entry k(){ret;}") ||
           cuModuleGetFunction(&kernel, module, "k") ||
           cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) || cuModuleUnload(module);
}
"""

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


@pytest.fixture
def build(lab):
    def compile_to(name, source, *flags):
        output = lab.folder / name
        output.parent.mkdir(exist_ok=True)
        shared = ["-shared", "-fPIC"] if ".so" in name else []
        command = ["cc", "-std=gnu11", "-w", *shared, "-xc", "-", "-xnone", "-o", output, *flags]
        subprocess.run(
            [*command, "-ldl", "-pthread"], input=PRELUDE + source, text=True, check=True
        )
        return output

    return compile_to


@pytest.fixture
def driver(lab):
    return lab.standin / "libcuda.so.1"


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


def test_a_constructor_that_waits_for_a_thread_that_launches(lab, build, driver):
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
    run = lab.run(build("host", HOST), build("waits.so", LINKED + source, driver))
    assert run.launches == {"k": 1}


def test_a_pending_dlerror_outlives_the_first_calls(lab, build, driver):
    source = 'int main(void) { dlopen("absent.so", RTLD_NOW); launch(); puts(dlerror()); }'
    assert lab.run(build("app", LINKED + source, driver)).stdout.startswith("absent.so: ")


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


def test_a_fork_handler_that_waits_for_a_thread_that_launches(lab, build, driver):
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
    linked = build("forks.so", LINKED + library, driver)
    app = build("app", "int start(); int main(void) { alarm(20); return start(); }", linked, driver)
    assert lab.run(app).launches == {"k": 1}


def test_a_child_forked_during_a_stack_walk_can_load_libraries(lab, build, driver):
    if lab.sanitized:
        pytest.skip("ASan's allocator can deadlock in the child of a threaded fork")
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
    app = build("app", LINKED + source, driver)
    assert lab.run(app, build("empty.so", ""), KPROF_STACKS="native").launches["k"] > 1


def test_exit_from_a_signal_handler_that_has_interrupted_us(lab, build, driver):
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
    app = build("app", LINKED + source, driver, nvtx, f"-Wl,-rpath,{nvtx.parent}")
    for _ in range(8):
        assert lab.run(app, KPROF_GPU_TIME=1).launches == {"k": 1}


def test_a_library_that_claims_cupti_while_we_load_it(lab, build, driver):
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
    app = build("app", LINKED + source, driver, "-rdynamic")
    assert lab.run(app, rival, KPROF_GPU_TIME=1).launches == {"k": 1}


def test_one_image_loaded_over_and_over_takes_one_record_each_time(lab, build, driver):
    source = "int main(void) { for (int i = 0; i < 5000; i++) launch(); }"
    run = lab.run(build("app", LINKED + source, driver))
    assert run.launches == {"k": 5000}
    assert run.size < 5000 * 100


@pytest.fixture
def app(build, driver):
    return build("app", LINKED + "int main(void) { return launch(); }", driver)


def test_the_closing_line_under_a_wrapper_that_closes_standard_error(lab, app):
    run = lab.run("timeout", "20", app)
    assert run.stderr == f"kprof: trace in {run.folder} (see `kprof report`)\n"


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
