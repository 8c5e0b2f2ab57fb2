/* Preloaded after kprof, this launches before kprof's constructor and after its destructor. */
#include "support.h"

__attribute__((constructor)) static void early(void)
{
    use_device(0);
    launch(load_function("early"), 2);
}

__attribute__((destructor)) static void late(void)
{
    launch(load_function("late"), 3);
}
