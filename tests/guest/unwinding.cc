// unwinding throw|cancel|exit: unwinds from the meddler's callback, through the preload's frames.
#include <cstdio>
#include <cuda.h>
#include <pthread.h>
#include <stdexcept>
#include <string>

extern "C" {
CUcontext use_device(int device);
CUfunction load_function(const char *name);
void launch(CUfunction function, int times);
}

static std::string how;
static CUfunction work;
static thread_local bool is_armed;

extern "C" __attribute__((visibility("default"))) void meddle()
{
    if (!is_armed)
        return;
    is_armed = false;
    if (how == "throw")
        throw std::runtime_error("thrown");
    if (how == "exit")
        pthread_exit(nullptr);
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

struct LaunchesWhenUnwound {
    ~LaunchesWhenUnwound()
    {
        launch(work, 1);
        std::puts("unwound");
    }
};

static void *interrupt(void *call)
{
    use_device(0);
    try {
        LaunchesWhenUnwound guard;
        is_armed = true;
        reinterpret_cast<void (*)()>(call)();
        std::puts("not interrupted");
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
    return nullptr;
}

int main(int, char **argv)
{
    how = argv[1];
    use_device(0);
    work = load_function("work");
    void (*calls[])() = {[] { launch(work, 1); }, [] { load_function("never"); },
                         [] { cuCtxSynchronize(); }};
    for (auto call : calls) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, interrupt, reinterpret_cast<void *>(call));
        pthread_join(thread, &result);
        std::printf("cancelled %d\n", result == PTHREAD_CANCELED);
        launch(load_function("after"), 1);
    }
}
