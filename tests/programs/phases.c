/* Uses all of kprof.h. It is C89 and C++ at once; tests build it in each. */
#include <kprof.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
/* From support.c, whose header needs a newer C. */
void *use_device(int device);
void *load_function(const char *name);
void launch(void *function, int times);
#ifdef __cplusplus
}
#endif

static void print_count(void)
{
    printf("%ld\n", (long)kprof_launch_count());
}

int main(void)
{
    void *early;
    print_count();
    use_device(0);
    early = load_function("early");
    launch(early, 1);
    kprof_phase("warm-up");
    launch(early, 2);
    print_count();

    kprof_pause();
    launch(early, 100);
    kprof_resume();

    kprof_phase("steady");
    launch(load_function("late"), 4);
    kprof_phase(NULL);
    launch(early, 8);
    print_count();
    return 0;
}
