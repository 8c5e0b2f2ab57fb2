// Launches before, during and after the unwinding of an exception.
#include <cstdio>
#include <dlfcn.h>
#include <stdexcept>

extern "C" void helper_launch();

namespace shop
{

struct Guard {
    ~Guard()
    {
        helper_launch(); // unwinding
    }
};

template <class Error> void fail()
{
    Guard guard;
    helper_launch(); // before
    throw Error("thrown");
}

} // namespace shop

int main()
{
    for (int i = 0; i < 3; i++) {
        try {
            shop::fail<std::runtime_error>();
        } catch (const std::exception &error) {
            helper_launch(); // caught
            std::puts(error.what());
        }
    }
    Dl_info unwinder;
    dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &unwinder);
    std::puts(unwinder.dli_fname);
}
