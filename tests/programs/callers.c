/* Launches from lines that the tests find by their comments. Also built as libraries, in two
 * editions with different frames. */
#include "support.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#define LAUNCH(function) OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
#define NOINLINE __attribute__((noinline))

#ifndef EDITION
#define EDITION 1
#endif

static CUfunction prepare(void)
{
    use_device(0);
    return load_function("work");
}

static inline __attribute__((always_inline)) void inlined(CUfunction work)
{
    LAUNCH(work); /* inlined */
}

NOINLINE static void outer(CUfunction work)
{
    for (int i = 0; i < 3; i++)
        LAUNCH(work); /* direct */
    inlined(work);    /* calls inlined */
}

static void lines(void)
{
    CUfunction work = prepare();
    outer(work);  /* calls outer */
    LAUNCH(work); /* last */
}

/* The editions have the same addresses, and frames of different sizes. */
EXPORTED void from_library(CUfunction work)
{
    volatile char frame[EDITION == 1 ? 256 : 65536];
    frame[0] = 0;
#if EDITION == 1
    LAUNCH(work); /* first edition */
#else
    LAUNCH(work); /* second edition */
#endif
    OK(frame[0]);
}

/* Calls each library that is named, and unloads it. Prints where its function was. */
static void libraries(void)
{
    CUfunction work = prepare();
    for (char **name = arguments; *name; name++) {
        void *library = dlopen(*name, RTLD_NOW);
        ASSERT(library);
        void (*function)(CUfunction) = dlsym(library, "from_library");
        printf("%p\n", function);
        function(work); /* calls library */
        OK(dlclose(library));
    }
}

NOINLINE static void descend(CUfunction work, int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(work, depth - 1);
    LAUNCH(work); /* recursive */
}

static void deep(void)
{
    descend(prepare(), 499);
}

static void *in_thread(void *work)
{
    use_device(0);
    for (int i = 0; i < 1000; i++)
        outer(work);
    return NULL;
}

static void threads(void)
{
    CUfunction work = prepare();
    pthread_t all[4];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(pthread_create(&all[i], NULL, in_thread, work));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(pthread_join(all[i], NULL));
}

static void *in_new_stack(void *work)
{
    use_device(0);
    descend(work, 400);
    return NULL;
}

/* As a daemon does: closes all descriptors, and opens files of its own under their numbers. */
static void reused_descriptors(void)
{
    enum {
        FIRST = 3,
        END = 32
    };
    CUfunction work = prepare();
    LAUNCH(work);
    for (int fd = FIRST; fd < END; fd++)
        close(fd);
    for (int fd = FIRST; fd < END; fd++) {
        EXPECT(open(".", O_TMPFILE | O_RDWR, 0600), fd);
        EXPECT(pwrite(fd, "mine", 4, 0), 4);
    }
    pthread_t thread;
    OK(pthread_create(&thread, NULL, in_new_stack, work));
    OK(pthread_join(thread, NULL));
    for (int fd = FIRST; fd < END; fd++) {
        char text[8] = "";
        EXPECT(read(fd, text, sizeof text), 4);
        OK(strcmp(text, "mine"));
    }
}

MAIN(SCENARIO(lines), SCENARIO(libraries), SCENARIO(deep), SCENARIO(threads),
     SCENARIO(reused_descriptors))
