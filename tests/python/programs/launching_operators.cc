// Makes PyTorch for the CPU launch a kernel on the stand-in driver inside each operator that would
// launch one on a GPU. The kernel of aten::addmm is called addmm.
#include <ATen/record_function.h>
#include <string_view>
#include <unordered_map>

using Launch = int(void *, int, int, int, int, int, int, int, void *, void *, void *);

static Launch *launch;
static int (*set_context)(void *);
static void *context, *stream;
static auto &kernels = *new std::unordered_map<std::string_view, void *>;

static std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction &function)
{
    static thread_local int status = set_context(context);
    auto kernel = kernels.find(function.name());
    if (kernel != kernels.end() &&
        (status || launch(kernel->second, 1, 1, 1, 32, 1, 1, 0, stream, 0, 0)))
        abort();
    return nullptr;
}

extern "C" void add_kernel(const char *name, void *kernel)
{
    kernels[strdup(name)] = kernel;
}

extern "C" void use_stream(void *handle)
{
    stream = handle;
}

extern "C" void start(Launch *launcher, int (*setter)(void *), void *handle)
{
    launch = launcher;
    set_context = setter;
    context = handle;
    at::addGlobalCallback(at::RecordFunctionCallback(on_begin).scopes({at::RecordScope::FUNCTION}));
}
