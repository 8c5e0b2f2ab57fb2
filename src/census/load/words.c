/* The words that reports use for the values of the census. */
#include "census/load/words.h"

#include "base/clock.h"

#include <cuda.h>
#include <driver_types.h>
#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name, *detail;
} operations[] = {
#define X(id, name, detail) {name, detail},
    TRACE_OPERATIONS(X)
#undef X
};

static const struct {
    const char *name; /* in TRACE_OPERATIONS */
    const char *one, *many;
} classes[WORK_CLASSES] = {{"copy", "memcpy", "memcpys"},
                           {"memset", "memset", "memsets"},
                           {"allocation", "allocation", "allocations"},
                           {"free", "free", "frees"},
                           {"wait", "sync", "syncs"}};

const char *operation_name(enum trace_operation_kind kind)
{
    return operations[kind].name;
}

const char *operation_detail(enum trace_operation_kind kind)
{
    return operations[kind].detail;
}

enum work_class operation_class(enum trace_operation_kind kind)
{
    enum work_class class = 0;
    while (class < WORK_SYNCS && strcmp(classes[class].name, operations[kind].name) != 0)
        class ++;
    return class;
}

const char *work_class_word(enum work_class class, uint64_t count)
{
    return plural(count, classes[class].one, classes[class].many);
}

const char *built_name(enum built built)
{
    static const char *const names[] = {"precompiled", "nvrtc", "loaded"};
    return names[built];
}

const char *ending_name(enum ending ending)
{
    static const char *const names[] = {"unknown", "exit", "cut short", "running"};
    return names[ending];
}

const char *state_name(enum process_state state)
{
#define X(id, name) name,
    static const char *const names[] = {PROCESS_STATES(X)};
#undef X
    return names[state];
}

char *uuid_text(const uint8_t id[16])
{
    return text_format("GPU-%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x",
                       id[0], id[1], id[2], id[3], id[4], id[5], id[6], id[7], id[8], id[9], id[10],
                       id[11], id[12], id[13], id[14], id[15]);
}

char *process_key(const struct process *process)
{
    return text_format("%s %s", process->tag, process->command);
}

char *rank_key(const struct process *process)
{
    int32_t rank = process->record.rank;
    return rank >= 0 ? text_format("%" PRId32, rank) : text_format("(no rank)");
}

const char *failed_launch_label(const struct failed_launch *failed)
{
    if (failed->kernel)
        return failed->kernel->label;
    return failed->flags & TRACE_FAILED_GRAPH ? "(graph)" : "(bad handle)";
}

const char *compiler_name(enum trace_compiler compiler)
{
    static const char *const names[] = {"nvrtc",         "nvJitLink", "cuLink",
                                        "torch.compile", "triton",    "xla"};
    return compiler <= TRACE_XLA ? names[compiler] : "unknown";
}

const char *image_format_name(enum trace_image_format format)
{
    static const char *const names[] = {NULL, "cubin", "ptx", "fatbin", "lto", "tileir"};
    return format <= TRACE_IMAGE_TILE_IR ? names[format] : NULL;
}

enum {
    EXTENT_TEXT_SIZE = 40
};

static const char *extent_text(char text[EXTENT_TEXT_SIZE], const uint32_t extent[3])
{
    int shown = extent[2] != 1 ? 3 : extent[1] != 1 ? 2 : 1;
    for (int i = 0, length = 0; i < shown; i++)
        length += snprintf(text + length, EXTENT_TEXT_SIZE - length, "%s%" PRIu32, i ? "x" : "",
                           extent[i]);
    return text;
}

char *config_text(const struct trace_launch_config *config)
{
    if (!config || !config->grid[0])
        return text_format("other");
    char grid[EXTENT_TEXT_SIZE];
    char block[EXTENT_TEXT_SIZE];
    extent_text(grid, config->grid);
    extent_text(block, config->block);
    if (!config->block[0])
        return text_format("%s / ?", grid);
    return config->shared_bytes
               ? text_format("%s / %s / %" PRIu32 " B", grid, block, config->shared_bytes)
               : text_format("%s / %s", grid, block);
}

/* clang-format off */

/* These are the errors that a launch or a load can return, sticky errors included. */
#define DRIVER_ERRORS(X) \
    X(INVALID_VALUE) X(OUT_OF_MEMORY) X(NOT_INITIALIZED) X(DEINITIALIZED) X(NO_DEVICE) \
    X(INVALID_DEVICE) X(INVALID_IMAGE) X(INVALID_CONTEXT) X(NO_BINARY_FOR_GPU) \
    X(ECC_UNCORRECTABLE) X(INVALID_PTX) X(UNSUPPORTED_PTX_VERSION) X(INVALID_SOURCE) \
    X(FILE_NOT_FOUND) X(SHARED_OBJECT_SYMBOL_NOT_FOUND) X(SHARED_OBJECT_INIT_FAILED) \
    X(INVALID_HANDLE) X(ILLEGAL_STATE) X(NOT_FOUND) X(ILLEGAL_ADDRESS) \
    X(LAUNCH_OUT_OF_RESOURCES) X(LAUNCH_TIMEOUT) X(LAUNCH_INCOMPATIBLE_TEXTURING) \
    X(CONTEXT_IS_DESTROYED) X(ASSERT) X(HARDWARE_STACK_ERROR) X(ILLEGAL_INSTRUCTION) \
    X(MISALIGNED_ADDRESS) X(INVALID_ADDRESS_SPACE) X(INVALID_PC) X(LAUNCH_FAILED) \
    X(COOPERATIVE_LAUNCH_TOO_LARGE) X(NOT_PERMITTED) X(NOT_SUPPORTED) \
    X(STREAM_CAPTURE_UNSUPPORTED) X(STREAM_CAPTURE_INVALIDATED) X(STREAM_CAPTURE_IMPLICIT) \
    X(INVALID_CLUSTER_SIZE) X(UNKNOWN)

/* The runtime returns these before it reaches the driver. */
#define RUNTIME_ERRORS(X) \
    X(InvalidValue) X(MemoryAllocation) X(InitializationError) X(CudartUnloading) \
    X(InvalidConfiguration) X(StubLibrary) X(InsufficientDriver) X(DevicesUnavailable) \
    X(MissingConfiguration) X(InvalidDeviceFunction) X(NoDevice) X(InvalidDevice) \
    X(InvalidKernelImage) X(NoKernelImageForDevice) X(InvalidPtx) X(UnsupportedPtxVersion) \
    X(InvalidResourceHandle) X(SymbolNotFound) X(IllegalAddress) X(LaunchFailure) X(Unknown)

/* clang-format on */

char *error_name(int code, bool of_runtime)
{
    static const struct {
        int code;
        bool of_runtime;
        const char *name;
    } errors[] = {
#define X(name) {CUDA_ERROR_##name, false, "CUDA_ERROR_" #name},
        DRIVER_ERRORS(X)
#undef X
#define X(name) {cudaError##name, true, "cudaError" #name},
            RUNTIME_ERRORS(X)
#undef X
    };
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code && errors[i].of_runtime == of_runtime)
            return text_format("%s", errors[i].name);
    return text_format("%s error %d", of_runtime ? "runtime" : "driver", code);
}

char *local_time_text(uint64_t ns, bool with_date)
{
    time_t seconds = (time_t)(ns / SECOND_NS);
    char text[64] = "";
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(text, sizeof text, with_date ? "%F %T" : "%T", &parts);
    return text_format("%s", text);
}
