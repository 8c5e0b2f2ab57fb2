// Tells the preload when each of PyTorch's operators and autograd nodes begins and ends.
// torch_operators.py compiles this against the program's own PyTorch.
#include "operator_call.h"

#include <ATen/SequenceNumber.h>
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>
#include <array>
#include <string>

namespace
{

using Begin = void(const operator_call *);
using End = void(const void *token, uint64_t next_node);

constexpr size_t DTYPES = static_cast<size_t>(c10::ScalarType::NumOptions);
constexpr size_t LIST_ITEMS_SEARCHED = 8;

Begin *begin_operator;
End *end_operator;
// This is never freed, since other threads run operators while the process exits.
std::array<std::string, DTYPES> *dtype_names;

bool has_room(const operator_call &call, size_t words)
{
    return call.input_words + words <= OPERATOR_INPUT_WORDS;
}

bool add_tensor(operator_call &call, const c10::IValue &value)
{
    if (!value.isTensor() || !value.toTensor().defined())
        return false;
    const c10::TensorImpl *tensor = value.toTensor().unsafeGetTensorImpl();
    // Asking the others for their sizes would throw, or call Python.
    bool is_plain = !tensor->is_python_dispatch() && !tensor->is_nested() &&
                    !tensor->has_symbolic_sizes_strides();
    c10::IntArrayRef sizes = is_plain ? tensor->sizes() : c10::IntArrayRef();
    if (!has_room(call, 2 + sizes.size()))
        return false;
    auto dtype = static_cast<size_t>(value.toTensor().scalar_type());
    call.inputs[call.input_words++] = reinterpret_cast<int64_t>((*dtype_names)[dtype].c_str());
    call.inputs[call.input_words++] = is_plain ? int64_t(sizes.size()) : OPERATOR_UNKNOWN_SHAPE;
    for (int64_t size : sizes)
        call.inputs[call.input_words++] = size;
    return true;
}

// An optimizer's operators take hundreds of tensors. A list shows as its first one and a count.
void add_list(operator_call &call, c10::ArrayRef<c10::IValue> list)
{
    for (size_t i = 0; i < list.size() && i < LIST_ITEMS_SEARCHED; i++) {
        if (list[i].isInt())
            return;
        if (!add_tensor(call, list[i]))
            continue;
        if (i + 1 < list.size() && has_room(call, 2)) {
            call.inputs[call.input_words++] = int64_t(list.size() - i - 1);
            call.inputs[call.input_words++] = OPERATOR_MORE_TENSORS;
        }
        return;
    }
}

std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction &function)
{
    // It would end on another thread.
    if (function.isAsync())
        return nullptr;
    operator_call call;
    call.token = &function;
    call.name = function.name();
    call.is_node = function.scope() == at::RecordScope::BACKWARD_FUNCTION;
    call.thread = call.is_node ? function.forwardThreadId() : function.threadId();
    call.node = call.is_node ? uint64_t(function.seqNr()) : at::sequence_number::peek();
    call.input_words = 0;
    try {
        for (const c10::IValue &input : function.inputs()) {
            if (input.isList())
                add_list(call, input.toListRef());
            else
                add_tensor(call, input);
        }
    } catch (...) {
        // PyTorch would print a warning.
        call.input_words = 0;
    }
    begin_operator(&call);
    return nullptr;
}

void on_end(const at::RecordFunction &function, at::ObserverContext *)
{
    end_operator(&function, at::sequence_number::peek());
}

std::string name_of(c10::ScalarType dtype)
{
    try {
        return std::string(c10::getDtypeNames(dtype).first);
    } catch (...) {
        return c10::toString(dtype);
    }
}

} // namespace

extern "C" __attribute__((visibility("default"))) int kprof_hook_operators(Begin *begin, End *end)
{
    try {
        begin_operator = begin;
        end_operator = end;
        dtype_names = new std::array<std::string, DTYPES>;
        for (size_t i = 0; i < DTYPES; i++)
            (*dtype_names)[i] = name_of(static_cast<c10::ScalarType>(i));
        at::addGlobalCallback(
            at::RecordFunctionCallback(on_begin, on_end)
                .needsInputs(true)
                .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
        return 1;
    } catch (...) {
        return 0;
    }
}
