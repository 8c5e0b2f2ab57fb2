/* The linker, which only concatenates PTX. */
#include "driver.h"

struct CUlinkState_st {
    struct handle handle;
    char *text;
    size_t length;
};

API cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *state)
{
    ENTER();
    TRY(context_check());
    REQUIRE(count == 0 || (options && values), CUDA_ERROR_INVALID_VALUE);
    *state = handle_new(LINK, sizeof **state);
    return CUDA_SUCCESS;
}

API cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                     const char *name, unsigned count, CUjit_option *options, void **values)
{
    (void)name;
    ENTER();
    REQUIRE(handle_is(state, LINK), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(data && (count == 0 || (options && values)), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(type == CU_JIT_INPUT_PTX, CUDA_ERROR_NOT_SUPPORTED);
    size = strnlen(data, size);
    state->text = resize(state->text, state->length + size + 1, 1);
    memcpy(state->text + state->length, data, size);
    state->length += size;
    state->text[state->length] = '\0';
    return CUDA_SUCCESS;
}

API cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                     CUjit_option *options, void **values)
{
    size_t size;
    char *data = image_read(path, &size);
    REQUIRE(data, CUDA_ERROR_FILE_NOT_FOUND);
    CUresult result = cuLinkAddData_v2(state, type, data, size, path, count, options, values);
    free(data);
    return result;
}

API cuLinkComplete(CUlinkState state, void **image, size_t *size)
{
    ENTER();
    REQUIRE(handle_is(state, LINK), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(state->text, CUDA_ERROR_INVALID_IMAGE);
    *image = state->text;
    if (size)
        *size = state->length + 1;
    return CUDA_SUCCESS;
}

API cuLinkDestroy(CUlinkState state)
{
    ENTER();
    REQUIRE(handle_is(state, LINK), CUDA_ERROR_INVALID_HANDLE);
    free(state->text);
    handle_free(state);
    return CUDA_SUCCESS;
}
