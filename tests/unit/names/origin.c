// Tests how a kernel's origin is found.
#include "names/origin.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *or_none(const char *name)
{
    return name ? name : "none";
}

Test(origin, weighs_the_name_against_the_library)
{
    static const char *const cases[][3] = {
        {"cupy_add__float32", NULL, "cupy"},
        {"cupy_add__float32", "libtorch_cuda.so", "cupy"},
        {"cupyx_scipy_ndimage_label_init", NULL, "cupyx"},
        {"cucim_skimage_erode", NULL, "cucim_skimage"},
        {"my_kernel", "driver.cpython-312-x86_64-linux-gnu.so", "none"},
        {"my_kernel", "libtorch_python.so", "none"},
        {"triton_poi_fused_add_0", NULL, "triton"},
        {"loop_add_fusion_1", NULL, "xla"},
        {"fusion_14", NULL, "xla"},
        {"fusion_reactor", NULL, "none"},
        {"anything", "xla_cuda_plugin.so", "xla"},
        {"_ZN2at6native4fillEv", NULL, "pytorch"},
        {"_Z2atv", NULL, "none"},
        {"_ZN7cutlass7Kernel2I1aEEvv", NULL, "cutlass"},
        {"_ZN7cutlass7Kernel2I1aEEvv", "libcublasLt.so.13", "cublas"},
        {"_ZN17cutlass__5x_cudnn6KernelI1aEEvv", NULL, "cudnn"},
        {"sm90_xmma_gemm_f32_kernel__5x_cublas", NULL, "cublas"},
        {"_ZN6thrust4sortEv", "app", "thrust"},
        {"_ZN3cub4scanEv", "libcusparse.so.12", "cusparse"},
        {"_Z4cubev", NULL, "none"},
        {"_Z23ncclDevKernel_AllReducev", "libtorch_cuda.so", "nccl"},
        {"__nv_static_8__5_a_cu___ZN6Kokkos4Impl3runEv", NULL, "kokkos"},
        {"nvkernel_relax_F1L88_3", NULL, "openmp"},
        {"_Z3_1215CuKernelContext13CuDeviceArrayI7Float32Li1ELi1EE", NULL, "julia"},
        {"_Z4vadd13CuDeviceArrayI7Float32Li1ELi1EES1_S1_", NULL, "julia"},
        {"kernel_cutlass_kernel_flash_attncuteflash_fwdForward_object_at__0", NULL, "flash_attn"},
        {"kernel_cutlass_add_tensorptrf32gmemo1_0", NULL, "cutlass"},
        {"", "", "none"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_expect_str_eq(or_none(names_origin(cases[i][0], cases[i][1])), cases[i][2], "%s",
                         cases[i][0]);
}

Test(origin, names_libraries)
{
    cr_expect_str_eq(names_library("libcublasLt.so.13"), "cuBLAS");
    cr_expect_str_eq(names_library("/usr/lib/libcudnn_ops.so.9"), "cuDNN");
    cr_expect_str_eq(names_library("libcufft.so.12"), "cuFFT");
    cr_expect_str_eq(names_library("libtorch_cuda.so"), "libtorch");
    cr_expect_null(names_library("libcuda.so.1"));
    cr_expect_null(names_library(NULL));
}

Test(origin, finds_a_namespace_worth_grouping_by)
{
    static const char *const cases[][2] = {
        {"correlate_rows", ""},
        {"_Z10mylib_blurv", ""},
        {"_ZN5mylib6detail4blurEv", "mylib"},
        {"_ZN12_GLOBAL__N_15mylib4blurEv", "mylib"},
        {"saxpy", ""},
        {"kernel_1", ""},
        {"add_one", ""},
        {"_ZN6detail4blurEv", ""},
        {"_Z", ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_expect(span_is(names_namespace(cases[i][0]), cases[i][1]), "%s", cases[i][0]);
}

Test(origin, spots_names_that_tell_nothing)
{
    const char *empty[] = {"kernel",
                           "triton_",
                           "triton__0",
                           "my_kernel",
                           "myKernel",
                           "kernel0",
                           "f",
                           "test_kernel",
                           "_Z6kernelPf",
                           "_Z6kernelIfLi4EEvv",
                           "_ZN8__main__6kernelB2v1Ei"};
    const char *telling[] = {"saxpy", "add_kernel", "triton_poi_fused_add_0", "_ZN4blur6kernelEv",
                             "_Z6KernelI4GemmEvv"};
    for (size_t i = 0; i < sizeof empty / sizeof *empty; i++)
        cr_expect(names_is_generic(empty[i]), "%s", empty[i]);
    for (size_t i = 0; i < sizeof telling / sizeof *telling; i++)
        cr_expect_not(names_is_generic(telling[i]), "%s", telling[i]);
}
