"""The host's own walks over its loaded objects never hold us up, and we still see the objects."""

import pytest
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


def test_no_walk_without_a_lock_beside_a_dlclose(lab, build, libcuda):
    source = """
        static volatile int has_launched;
        static void *work(void *unused) { usleep(500000); has_launched = !launch(); }
        int main(int argc, char **argv)
        {
            pthread_t closer, worker;
            void *library = dlopen(argv[1], RTLD_NOW);
            hold();
            pthread_create(&worker, NULL, work, NULL);
            pthread_create(&closer, NULL, dlclose, library);
            usleep(2500000);
            return has_launched || release() || pthread_join(worker, NULL);
        }
    """
    run = lab.run(build("app", LINKED + WALKER + source, libcuda), build("empty.so", ""))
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
