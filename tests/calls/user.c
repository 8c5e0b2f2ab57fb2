/* Calls the library of tiny.h: linked, or with -DBY_DLSYM through the one that TINY names. */
#include "../../include/kprof.h"
#include "../programs/check.h"
#include "tiny.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#ifdef BY_DLSYM
#define TEXT_OF(name) #name
#define CALL(name) ((__typeof__(&(name)))dlsym(dlopen(getenv("TINY"), RTLD_LAZY), TEXT_OF(name)))
#else
#define CALL(name) name
#endif

static void values(void)
{
    printf("%.17g\n", CALL(tiny_many)(1, 2.5, 'c', 4.25F, 5, 6, 7.5, 8, 9.5, 10.5, NULL, 12.5, 13.5,
                                      true, 15.5, 16.25F, 17.125L, 18));
    double complex turned = CALL(tiny_rotate)(1.5 + 2 * I, 0.5F - 3 * I, (tiny_pair){7, -9});
    printf("%g %g\n", creal(turned), cimag(turned));
    struct tiny_block block = CALL(tiny_double)((struct tiny_block){{1, 2, [8] = 9}, 'a'});
    printf("%g %g %c %La\n", block.values[1], block.values[8], block.tag, CALL(tiny_precise)(1));
    printf("%d %d\n", CALL(tiny_chooser)(1)(3, (int[]){1, 2, 4}), CALL(tiny_add)(2, 30, 12));
    __typeof__(&tiny_create) create = CALL(tiny_create);
    int before;
    errno = ERANGE;
    OK(create(&before));
    printf("%d %d\n", before, errno);
}

static void work(void)
{
    for (int i = 0; i < 5; i++)
        OK(CALL(tiny_scale)(3));
    nvtxRangePushA("solving");
    OK(CALL(tiny_solve)());
    nvtxRangePop();
    kprof_phase("late");
    OK(CALL(tiny_scale)(0));
    EXPECT(CALL(tiny_scale)(-1), TINY_BAD_SIZE);
    for (int i = 0; i < 3; i++)
        EXPECT(CALL(tiny_fail)(i ? TINY_FAULT : 99), i ? TINY_FAULT : 99);
    kprof_pause();
    OK(CALL(tiny_solve)());
}

static void empty(void)
{
    OK(CALL(tiny_scale)(0));
}

static void version(void)
{
    printf("%d\n", CALL(tiny_version)());
}

static void rest(int milliseconds)
{
    usleep(1000 * milliseconds);
}

static void slow(void)
{
    CALL(tiny_call_back)(rest, 30);
}

static void descend(int depth)
{
    if (depth)
        CALL(tiny_call_back)(descend, depth - 1);
    else
        OK(CALL(tiny_scale)(1));
}

static void deep(void)
{
    descend(300);
    descend(0);
}

static jmp_buf outside;

static void jump(int value)
{
    longjmp(outside, value);
}

static void jumps(void)
{
    if (!setjmp(outside))
        CALL(tiny_call_back)(jump, 1);
    OK(CALL(tiny_scale)(1));
}

static void split(int launches)
{
    if (fork() == 0)
        OK(CALL(tiny_scale)(launches));
    else
        ASSERT(wait(NULL) > 0);
}

static void forks(void)
{
    CALL(tiny_call_back)(split, 4);
    OK(CALL(tiny_scale)(1));
}

static void die(int signal)
{
    raise(signal);
}

static void killed(void)
{
    CALL(tiny_call_back)(die, SIGKILL);
}

static void *repeat(void *unused)
{
    for (int i = 0; i < 2000; i++)
        EXPECT(CALL(tiny_scale)(-(i % 2)), i % 2 ? TINY_BAD_SIZE : TINY_SUCCESS);
    return unused;
}

static void threads(void)
{
    pthread_t all[150];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(pthread_create(&all[i], NULL, repeat, NULL));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(pthread_join(all[i], NULL));
}

MAIN(SCENARIO(values), SCENARIO(work), SCENARIO(empty), SCENARIO(version), SCENARIO(slow),
     SCENARIO(deep), SCENARIO(jumps), SCENARIO(forks), SCENARIO(killed), SCENARIO(threads))
