// Tests the short label that is made from a kernel's symbol.
#include "names/label.h"
#include "fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static void expect_label(const char *symbol, const char *expected)
{
    char *label = names_label(symbol);
    cr_expect_str_eq(label, expected, "%s gave %s", symbol, label);
    free(label);
}

Test(label, keeps_the_name_and_template_arguments)
{
    expect_label("_Z5saxpyiPf", "saxpy");
    expect_label("_Z5scaleIfEvPT_", "scale<float>");
    expect_label("_ZN1a1b4blurILj4ELin2ELb1EPKdEEvv", "blur<4, -2, true, double*>");
    expect_label("_Z2pkIL4Mode1EJifcEEvDpT0_", "pk<(Mode)1, int, float, char>");
    expect_label("_Z3actIXadL_Z4relufEEEvPf", "act<relu>");
    expect_label("_Z5applyIJ5AddOp5StateEEvv", "apply<AddOp, State>");
    expect_label("_Z5applyIJSt4plusIfESt7complexIfEEEvv", "apply<plus<float>, complex<float>>");
}

Test(label, drops_hashes_and_build_details)
{
    expect_label("_ZN36_GLOBAL__N__1a2b3c4d_4_t_cu_5e6f7a8b4stepEi", "step");
    expect_label("__nv_static_8__5_a_cu___Z5saxpyiPf", "saxpy");
    expect_label("_ZN8__main__4blurB2v1B6cw51cXE5ArrayIfE", "blur");
    expect_label("_ZN6cudapy8__main__7blur$17Ei", "blur");
    expect_label("_Z13blur_9c41e07bi", "blur");
    expect_label("_Z14gemm_f16f16f32i", "gemm_f16f16f32");
}

Test(label, finds_the_function_and_types_of_a_julia_kernel)
{
    expect_label("_Z3_1215CuKernelContext13CuDeviceArrayI7Float32Li1ELi1EE11BroadcastedI12CuArraySt"
                 "yleILi1E12DeviceMemoryE5TupleI5OneToI5Int64EE4tanh5TupleI8ExtrudedI13CuDeviceArra"
                 "yI7Float32Li1ELi1EEEEE",
                 "broadcast<tanh, Float32>");
    expect_label("_Z22partial_mapreduce_grid8identity3max7Float6416CartesianIndicesILi1E5TupleI5One"
                 "ToI5Int64EEES8_3ValILb1EE13CuDeviceArrayIS1_Li2ELi1EE",
                 "partial_mapreduce_grid<identity, max, Float64>");
    expect_label("_Z4vadd13CuDeviceArrayI7Float16Li1ELi1EES_I5Int32Li1ELi1EES1_",
                 "vadd<Float16, Int32>");
}

Test(label, finds_the_class_or_function_of_a_cute_kernel)
{
    expect_label("kernel_cutlass_kernel_flash_attncuteflash_bwd_sm90FlashAttentionBackwardSm90_obje"
                 "ct_at__tensorptrbf16gmemalign16o5121_tensorptrbf16gmemalign16o10241_0",
                 "FlashAttentionBackwardSm90<bf16>");
    expect_label("kernel_cutlass_split_sum_quackrmsnormRMSNorm_object_at__tensorptrf32gmemo1_0",
                 "RMSNorm<split, f32>");
    expect_label("kernel_cutlass_add_kernel_tensorptrf16gmemo1_tensorptri32genericalign4o1_0",
                 "add_kernel<f16, i32>");
}

Test(label, qualifies_a_name_that_says_nothing)
{
    expect_label("_ZN4blur6detail6kernelEPf", "blur::kernel");
    expect_label("_ZN3cub17CUB_300001_SM_9006detail8for_each13static_kernelINS2_12policy_hub_t12po"
                 "licy_500_tElN6thrust23THRUST_300001_SM_900_NS8cuda_cub6__fill7functorINS7_6detai"
                 "l15normal_iteratorINS7_10device_ptrIfEEEEfEEEEvT0_T1_",
                 "for_each::static_kernel<long, fill::functor<float>>");
}

Test(label, names_a_lambda_after_its_function)
{
    expect_label("_Z5applyIZN3sim6Solver4stepEPfEUliE_EvT_i", "apply<Solver::step#1>");
    expect_label("_Z5applyIZN3sim6Solver4stepEPfEUliE0_EvT_i", "apply<Solver::step#2>");
    expect_label("_Z5applyIJ17__nv_dl_wrapper_tI11__nv_dl_tagIPFviEXadL_Z5driveIiEvT_EELj2EEJPfEEE"
                 "Evv",
                 "apply<drive<int>#2>");
    expect_label("_ZN6Kokkos4Impl36cuda_parallel_launch_constant_memoryIJNS0_14ParallelReduceIJNS0"
                 "_22CombinedFunctorReducerIJZN3app19HydrodynamicsSolverIdE25compute_fluxes_and_up"
                 "dateEvEUliRdE0_NS0_15FunctorAnalysisIJNS0_23FunctorPatternInterface6REDUCEENS_11"
                 "RangePolicyIJNS_4CudaEEEES8_dEE7ReducerEvEEESE_SD_EEEEEEvv",
                 "cuda_parallel_launch_constant_memory<ParallelReduce<compute_fluxes_and_update<do"
                 "uble>#2>>");
}

Test(label, finds_the_functor_among_the_plumbing)
{
    expect_label("_ZN6Kokkos4Impl36cuda_parallel_launch_constant_memoryIJNS0_14ParallelReduceIJNS0"
                 "_22CombinedFunctorReducerIJ3DotNS0_15FunctorAnalysisIJNS0_23FunctorPatternInterf"
                 "ace6REDUCEENS_11RangePolicyIJNS_4CudaEEEES4_dEE7ReducerEvEEESA_S9_EEEEEEvv",
                 "cuda_parallel_launch_constant_memory<ParallelReduce<Dot>>");
    expect_label("_ZN3cub17CUB_300001_SM_9006detail9transform16transform_kernelINS2_10policy_hubIL"
                 "b1EN4cuda3std3__45tupleIJN6thrust23THRUST_300001_SM_900_NS6detail15normal_iterat"
                 "orINSA_10device_ptrIfEEEESF_EEEE10policy1000Ei13saxpy_functorSF_JPfSK_EEEvT0_iT1"
                 "_T2_DpNS2_10kernel_argIT3_EE",
                 "transform_kernel<float, int, saxpy_functor>");
}

Test(label, keeps_an_unreadable_name)
{
    expect_label("_Zgarbage", "_Zgarbage");
    expect_label("", "");
}

Test(label, squeezes_numbers_before_dropping_any)
{
    char *symbol = repeated("_Z3rnnIddd", "Li16E", 28, "Li7EEvv");
    char *expected = repeated("rnn<double,", "16,", 28, "7>");
    expect_label(symbol, expected);
    free(symbol);
    free(expected);
}

Test(label, keeps_a_plain_name_whole)
{
    char *symbol = repeated("plain_", "name", 100, "");
    expect_label(symbol, symbol);
    free(symbol);
}

Test(label, cuts_the_middle_of_an_overlong_operation)
{
    char *symbol = repeated("_Z6KernelI200head", "x", 192, "tailEvv");
    char *label = names_label(symbol);
    cr_expect_eq(strlen(label), NAMES_LABEL_MAX);
    cr_expect(strncmp(label, "Kernel<headx", 12) == 0 && strstr(label, "x..x"));
    cr_expect_str_eq(label + NAMES_LABEL_MAX - 6, "xtail>");
    free(label);
    free(symbol);
}

Test(label, reads_the_names_in_a_truncated_symbol)
{
    char *symbol = repeated("_ZN2ns5sweepIN2ns7LaplaceE", "Li128E", 20, "Li");
    expect_label(symbol, "sweep<Laplace>");
    free(symbol);
}

Test(label, tells_the_recorded_kernels_apart)
{
    static const char *const expected[] = {
        "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>",
        "elementwise_kernel<direct_copy_kernel_cuda, float>",
        "vectorized_elementwise_kernel<8, tanh_kernel_cuda, Half>",
        "reduce_kernel<512, 1, ReduceOp<sum_functor<BFloat16, float>, uint, 4, 8>>",
        "DeviceScanKernel<int, plus>",
        "DeviceReduceKernel<double, uint, nan_handling_min>",
        "Kernel2<cutlass_80_simt_sgemm_64x64_8x5_tn_align1>",
        "Kernel<ImplicitGemmConvolution<ImplicitGemmMultistage<64x128x16, Conv2dWgrad, tf"
        "loat32_t, float>>>",
        "splitKreduce_kernel<32, 16, int, float, float, float, float, false, float, float"
        ", float, TFFF>",
    };
    const char *const *symbols = fixture_symbols();
    char *labels[FIXTURE_COUNT];
    for (size_t i = 0; i < FIXTURE_COUNT; i++) {
        labels[i] = names_label(symbols[i]);
        cr_expect(!strstr(labels[i], "_GLOBAL__") && !strstr(labels[i], "lambda") &&
                      !strstr(labels[i], "CUB_") && !strstr(labels[i], "THRUST_"),
                  "%s", labels[i]);
    }
    // Each collision spoils two labels, and 95% must be unspoiled.
    size_t collisions = FIXTURE_COUNT - count_distinct(labels, FIXTURE_COUNT);
    cr_expect_leq(2 * collisions, FIXTURE_COUNT * 5 / 100);

    for (size_t e = 0; e < sizeof expected / sizeof *expected; e++) {
        bool found = false;
        for (size_t i = 0; i < FIXTURE_COUNT; i++)
            found |= strcmp(labels[i], expected[e]) == 0;
        cr_expect(found, "no label is %s", expected[e]);
    }
    free_all(labels, FIXTURE_COUNT);
}
