// Asks PyTorch for what the operator hook of --frameworks asks, and does nothing with it.
// Its overhead is the least that any tool with operators and their shapes can have.
#include <ATen/record_function.h>

extern "C" void add_empty_callback()
{
    auto on_begin = [](const at::RecordFunction &) {
        return std::unique_ptr<at::ObserverContext>();
    };
    auto on_end = [](const at::RecordFunction &, at::ObserverContext *) {};
    at::addGlobalCallback(
        at::RecordFunctionCallback(on_begin, on_end)
            .needsInputs(true)
            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
}
