/* A program's own NVTX ranges, in every form. Also built as a library, with a table of its own. */
#include "support.h"

#include <dlfcn.h>
#include <kprof.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
/* An old NVTX must not meet a newer one's extension further down the include path. */
#if defined(NVTX_NULLPTR) && __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#define EVENT(type, member, value)                                   \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,               \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, \
                              .messageType = (type),                 \
                              .message.member = (value)})
#define TEXT(text) EVENT(NVTX_MESSAGE_TYPE_ASCII, ascii, text)
#define WIDE(text) EVENT(NVTX_MESSAGE_TYPE_UNICODE, unicode, text)
#define REGISTERED(handle) EVENT(NVTX_MESSAGE_TYPE_REGISTERED, registered, handle)

static void work(int times)
{
    static __thread CUcontext context;
    static CUfunction function;
    if (!context)
        context = use_device(0);
    if (!function)
        function = load_function("work");
    launch(function, times);
}

static void in_range(const char *name, int times)
{
    nvtxRangePushA(name);
    work(times);
    nvtxRangePop();
}

static void on_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, function, argument));
    OK(pthread_join(thread, NULL));
}

static void nested(void)
{
    work(1);
    for (int i = 0; i < 4; i++) {
        nvtxRangePushA("step");
        work(1);
        in_range("forward", 3);
        in_range("forward", i % 2);
        in_range("idle", 0);
        nvtxMarkA("done");
        nvtxRangePop();
    }
    nvtxMarkW(L"end");
}

static void *end_range(void *id)
{
    work(100);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void *start_range(void *id)
{
    *(nvtxRangeId_t *)id = nvtxRangeStartA("orphan");
    work(7);
    return NULL;
}

static void started(void)
{
    nvtxRangeId_t first = nvtxRangeStartA("first");
    work(1);
    nvtxRangeId_t second = nvtxRangeStartW(L"second");
    work(2);
    nvtxRangePushA("pushed");
    work(3);
    on_thread(end_range, &first);
    work(4);
    nvtxRangeEnd(second);
    work(5);
    nvtxRangePop();
    nvtxRangeEnd(second);
    on_thread(start_range, &first);
    nvtxRangeEnd(first);
    work(6);
}

static void *end_operators(void *ends)
{
    nvtxRangeId_t id;
    while (read(*(int *)ends, &id, sizeof id) == sizeof id) {
        nvtxRangeEnd(id);
        EXPECT(write(*((int *)ends + 3), "", 1), 1);
    }
    return NULL;
}

/* The operators end while the thread that started them pushes and pops. */
static void engine(void)
{
    int ends[4];
    pthread_t thread;
    OK(pipe(ends) || pipe(ends + 2));
    OK(pthread_create(&thread, NULL, end_operators, ends));
    for (int i = 0; i < 2000; i++) {
        nvtxRangeId_t id = nvtxRangeStartEx(TEXT("operator"));
        work(1);
        EXPECT(write(ends[1], &id, sizeof id), sizeof id);
        for (int j = 0; j < 20; j++)
            in_range("racing", 1);
        EXPECT(read(ends[2], &id, 1), 1);
        in_range("after", 1);
    }
    close(ends[1]);
    OK(pthread_join(thread, NULL));
}

static void domains(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    nvtxDomainHandle_t net = nvtxDomainCreateW(L"net");
    nvtxDomainRangePushEx(io, TEXT("read"));
    work(1);
    nvtxRangePushA("plain");
    nvtxDomainRangePushEx(net, TEXT("send"));
    work(2);
    nvtxDomainRangePop(nvtxDomainCreateA("io"));
    work(3);
    nvtxDomainRangePop(io);
    nvtxRangePop();
    work(4);
    nvtxDomainMarkEx(net, TEXT("sent"));
    nvtxDomainRangePop(net);
    nvtxRangeId_t id = nvtxDomainRangeStartEx(io, TEXT("write"));
    work(5);
    nvtxDomainRangeEnd(io, id);
    work(6);
}

static void in_event(const nvtxEventAttributes_t *event, int times)
{
    nvtxRangePushEx(event);
    work(times);
    nvtxRangePop();
}

static void strings(void)
{
    in_event(REGISTERED(nvtxDomainRegisterStringA(NULL, "registered")), 1);
    in_event(REGISTERED(nvtxDomainRegisterStringW(NULL, L"größe")), 2);
    in_event(WIDE(L"层 🚀"), 3);
    nvtxRangePushW(L"wide");
    work(4);
    nvtxRangePop();
    in_event(NULL, 1);
    in_event(TEXT(NULL), 1);
    in_event(WIDE(NULL), 1);
    in_range("", 1);
    in_range(NULL, 1);
    char reused[5000] = "one";
    in_range(reused, 6);
    strcpy(reused, "two");
    in_range(reused, 7);
    memset(reused, 'x', sizeof reused - 1);
    in_range(reused, 8);
    in_range("bad \xff\n\x1b[2J", 9);
}

static void libraries_own(void)
{
    nvtxRangePushA("step");
    /* XLA takes a domain for a sign that it is under nsys. */
    const char *tool = getenv("NVTX_INJECTION64_PATH");
    if (nvtxDomainCreateA("TSL") && tool && strstr(tool, "libkprof"))
        abort();
    nvtxDomainHandle_t cub = nvtxDomainCreateA("CCCL");
    nvtxDomainRangePushEx(cub, TEXT("cub::DeviceRadixSort"));
    work(2);
    nvtxDomainRangePop(cub);
    nvtxDomainRangePushEx(nvtxDomainCreateA("NCCL"), TEXT("ncclCommInitRank"));
    nvtxRangePop();
    work(1);
}

static void payloads(void)
{
#ifdef NVTX3EXT_CBID_nvtxRangePopPayload
    nvtxDomainHandle_t domain = nvtxDomainCreateA("mine");
    nvtxDomainRangePushEx(domain, TEXT("outer"));
    nvtxRangePushPayload(domain, NULL, 0);
    work(1);
    nvtxDomainRangePop(domain);
    work(2);
    nvtxRangePopPayload(domain, NULL, 0);
    nvtxRangeId_t id = nvtxRangeStartPayload(domain, NULL, 0);
    work(3);
    nvtxRangeEndPayload(domain, id, NULL, 0);
    work(4);
    printf("schema %d\n", (int)nvtxPayloadSchemaRegister(domain, NULL));
#endif
}

EXPORTED void library_push(const char *name)
{
    nvtxRangePushA(name);
}

EXPORTED void library_pop(void)
{
    nvtxRangePop();
}

/* Arguments: a library, and the names of its push and its pop. */
static void with_library(void)
{
    void *library = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
    ASSERT(library);
    void (*push)(const char *) = dlsym(library, arguments[1]);
    void (*pop)(void) = dlsym(library, arguments[2]);
    push("theirs");
    work(1);
    nvtxRangePushA("ours");
    work(2);
    pop();
    work(3);
    nvtxRangePop();
    work(4);
}

static void unbalanced(void)
{
    nvtxRangePop();
    in_range("whole", 1);
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangeEnd(12345);
    nvtxRangePushA("left open");
    work(2);
}

static void deep(void)
{
    for (int i = 0; i < 1000; i++)
        nvtxRangePushA("r");
    work(1);
    for (int i = 0; i < 999; i++)
        nvtxRangePop();
    work(2);
    nvtxRangePop();
    work(3);
}

/* Arguments: how many, and "numbers", "words" or "registered". Prints its peak memory in KiB. */
static void many_names(void)
{
    for (int i = 0, count = number(arguments[0]); i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", i);
        for (char *digit = name + 5; *arguments[1] == 'w' && *digit; digit++)
            *digit += 'a' - '0';
        nvtxRangePushEx(*arguments[1] == 'r' ? REGISTERED(nvtxDomainRegisterStringA(NULL, name))
                                             : TEXT(name));
        in_range("forward", 1);
        nvtxRangePop();
    }
    launch(load_function("late"), 3);
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%d\n", number(line + 6));
    OK(!status || fclose(status));
}

static void many_marks(void)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    work(1);
    for (int i = 0; i < 5000; i++)
        nvtxMarkA((char[]){letters[i % 26], letters[i / 26 % 26], letters[i / 676], 0});
}

static void forked(void)
{
    nvtxRangePushA("parent");
    pid_t child = fork();
    in_range(child ? "mine" : "child", child ? 1 : 2);
    nvtxRangePop();
    work(child ? 10 : 20);
    int status = 0;
    ASSERT(!child || waitpid(child, &status, 0) == child);
    OK(status);
}

static void paused(void)
{
    in_range("step", 1);
    kprof_pause();
    in_range("step", 10);
    nvtxMarkA("unseen");
    nvtxRangePushA("across");
    kprof_resume();
    work(2);
    nvtxRangePop();
}

static void results(void)
{
    printf("%d", nvtxRangePushA("a"));
    printf(" %d", nvtxRangePushW(L"b"));
    work(1);
    printf(" %d", nvtxRangePop());
    printf(" %d\n", nvtxRangePop());
    nvtxNameOsThreadA(1, "thread");
}

MAIN(SCENARIO(nested), SCENARIO(started), SCENARIO(engine), SCENARIO(domains), SCENARIO(strings),
     SCENARIO(libraries_own), SCENARIO(payloads), SCENARIO(with_library), SCENARIO(unbalanced),
     SCENARIO(deep), SCENARIO(many_names), SCENARIO(many_marks), SCENARIO(forked), SCENARIO(paused),
     SCENARIO(results))
