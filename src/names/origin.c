/* Matches kernel names and library file names against a table of known projects. */
#include "names/origin.h"

#include "names/dsl.h"
#include "names/mangled.h"

/* Says which wins when a kernel's name and its library point to different projects. */
enum kind {
    PROJECT,   /* the name wins */
    TOOLKIT,   /* the name wins; this is one of NVIDIA's libraries of precompiled kernels */
    TEMPLATES, /* the library wins, since these templates are compiled into other projects */
};

/* Each list holds patterns, separated by spaces. In a pattern '*' is any text and '#' is a
 * digit. */
struct origin {
    const char *origin;
    const char *names;      /* matched with an unmangled name, or a mangled one's first name */
    const char *namespaces; /* matched with the outermost namespace only */
    const char *library;
    const char *files;
    enum kind kind;
};

#define CUPY_NAMES "cupy_* _tensordot_core_int_* feistel_bijection_choice"

/* The first match wins. The files do not include modules that only load other projects' code, such
 * as CuPy's driver module. */
static const struct origin origins[] = {
    {"cucim_skimage", "cucim_skimage_*", "", NULL, "", PROJECT},
    {"cucim", "cucim_*", "cucim", "cuCIM", "libcucim.*", PROJECT},
    {"cupyx", "cupyx_*", "", NULL, "", PROJECT},
    {"cupy", CUPY_NAMES, "cupy", NULL, "", PROJECT},
    {"triton", "triton_*", "", "Triton", "cuda_utils.*", PROJECT},
    {"cudnn", "cudnn* *_cudnn *_scudnn* *_hcudnn* *_cudnn_*", "", "cuDNN", "libcudnn*", TOOLKIT},
    {"cublas",
     "cublas* *_cublas nvjet_* sm#*_xmma_gemm_* ampere_*gemm* turing_*gemm* "
     "volta_*gemm* maxwell_*gemm*",
     "", "cuBLAS", "libcublas* libnvblas*", TOOLKIT},
    {"cufft", "cufft* regular_fft* vector_fft*", "", "cuFFT", "libcufft*", TOOLKIT},
    {"cusparse", "cusparse*", "", "cuSPARSE", "libcusparse*", TOOLKIT},
    {"cusolver", "cusolver*", "", "cuSOLVER", "libcusolver*", TOOLKIT},
    {"curand", "curand*", "", "cuRAND", "libcurand*", TOOLKIT},
    {"cutensor", "cutensor*", "", "cuTENSOR", "libcutensor*", TOOLKIT},
    {"nccl", "nccl*", "", "NCCL", "libnccl*", TOOLKIT},
    {"nvshmem", "nvshmem*", "", "NVSHMEM", "libnvshmem*", TOOLKIT},
    {"npp", "", "npp", "NPP", "libnpp*", TOOLKIT},
    {"tensorrt", "*_trt", "nvinfer1", "TensorRT", "libnvinfer*", PROJECT},
    {"pytorch", "fmha_cutlassF_* fmha_cutlassB_*",
     "at c10 c10d torch caffe2 at_cuda_detail pytorch_flash", "libtorch",
     "libtorch.* libtorch_c* libc10*", PROJECT},
    {"xla", "xla_* fusion fusion_#* loop_*fusion* input_*fusion* gemm_fusion* wrapped_*",
     "xla stream_executor", "XLA", "xla_cuda* libxla* xla_extension* pjrt_c_api_gpu*", PROJECT},
    {"tensorflow", "", "tensorflow", "TensorFlow", "libtensorflow*", PROJECT},
    {"flash_attn", "flash_fwd_* flash_bwd_* kernel_cutlass_*_flash_attn*", "flash",
     "FlashAttention", "flash_attn*", TEMPLATES},
    {"flashinfer", "kernel_cutlass_*_flashinfer*", "flashinfer", NULL, "", PROJECT},
    {"vllm", "kernel_cutlass_*_vllm*", "vllm", NULL, "", PROJECT},
    {"ggml", "ggml_*", "", "ggml", "libggml*", PROJECT},
    {"cudf", "", "cudf", "cuDF", "libcudf.*", PROJECT},
    {"thrust", "", "thrust THRUST_*", NULL, "", TEMPLATES},
    {"cub", "", "cub CUB_*", NULL, "", TEMPLATES},
    {"cutlass", "cutlass_* cutlass3x_* kernel_cutlass_*", "cutlass cute", NULL, "", TEMPLATES},
    {"kokkos", "", "Kokkos* desul", "Kokkos", "libkokkos*", PROJECT},
    {"raja", "", "RAJA", "RAJA", "libRAJA*", PROJECT},
    {"amrex", "", "amrex", "AMReX", "libamrex*", PROJECT},
    {"numba", "", "cudapy numba", NULL, "", PROJECT},
    {"julia", "julia_*", "", NULL, "", PROJECT},
    {"warp", "*_cuda_kernel_forward *_cuda_kernel_backward", "wp", NULL, "", PROJECT},
    {"openmp", "__omp_offloading_* nvkernel_*", "", NULL, "", PROJECT},
};

/* Frameworks give these names to the kernels that they write for their callers. CuPy does that in
 * Cython, which leaves no Python frame. A ufunc's name ends in its types. */
static const char generated[] =
    CUPY_NAMES " cupyx_*__* triton_ triton__* triton_poi_* triton_red_* triton_per_* triton_tem_* "
               "triton_for_* triton_spl_* triton_unk_* triton_mm triton_bmm triton_convolution* "
               "kernel_cutlass_*_flash_attn* kernel_cutlass_*_flashinfer*";

#define ORIGINS_END (origins + sizeof origins / sizeof *origins)

static bool glob_matches(struct span pattern, struct span name)
{
    size_t p = 0;
    size_t n = 0;
    size_t after_star = 0;
    size_t star_end = 0;
    while (n < name.length) {
        bool more = p < pattern.length;
        if (more && pattern.start[p] == '*') {
            after_star = ++p;
            star_end = n;
            if (p == pattern.length)
                return true;
        } else if (more && (pattern.start[p] == name.start[n] ||
                            (pattern.start[p] == '#' && is_digit(name.start[n])))) {
            p++;
            n++;
        } else if (after_star > 0) {
            p = after_star;
            n = ++star_end;
        } else {
            return false;
        }
    }
    return p == pattern.length || (p + 1 == pattern.length && pattern.start[p] == '*');
}

static bool matches_any(const char *patterns, struct span name)
{
    while (*patterns) {
        struct span pattern = {patterns, strcspn(patterns, " ")};
        if (glob_matches(pattern, name))
            return true;
        patterns = span_end(pattern) + (*span_end(pattern) == ' ');
    }
    return false;
}

static const struct origin *find_by_file(const char *file_name)
{
    if (!file_name)
        return NULL;
    struct span base = span_of(basename(file_name));
    for (const struct origin *row = origins; row < ORIGINS_END; row++)
        if (matches_any(row->files, base))
            return row;
    return NULL;
}

/* Returns an unmangled name, or a mangled one's first name. */
static struct span first_name(const char *symbol, bool *is_namespace)
{
    const char *mangled = mangled_start(symbol);
    struct span name = span_of(mangled ? "" : symbol);
    *is_namespace = false;
    if (mangled) {
        const char *at = mangled_names(mangled);
        *is_namespace = mangled_next_name(&at, &name) && mangled[2] == 'N';
    }
    return name;
}

static const struct origin *find_by_symbol(const char *symbol)
{
    bool is_namespace = false;
    struct span name = dsl_is_julia(symbol) ? span_of("julia_") : first_name(symbol, &is_namespace);
    for (const struct origin *row = origins; row < ORIGINS_END; row++)
        if (matches_any(row->names, name) || (is_namespace && matches_any(row->namespaces, name)))
            return row;
    return NULL;
}

const char *names_generator(const char *symbol)
{
    bool is_namespace;
    struct span name = first_name(symbol, &is_namespace);
    bool shows_author = is_namespace || matches_any(generated, name) || dsl_is_julia(symbol);
    const struct origin *row = shows_author ? find_by_symbol(symbol) : NULL;
    return row ? row->origin : NULL;
}

const char *names_origin(const char *symbol, const char *library)
{
    const struct origin *by_name = find_by_symbol(symbol);
    const struct origin *by_file = find_by_file(library);
    if (by_file && (!by_name || by_name->kind == TEMPLATES))
        return by_file->origin;
    return by_name ? by_name->origin : NULL;
}

const char *names_library(const char *file_name)
{
    const struct origin *by_file = find_by_file(file_name);
    return by_file ? by_file->library : NULL;
}

bool names_is_cuda_library(const char *file_name)
{
    const struct origin *by_file = find_by_file(file_name);
    return by_file && by_file->kind == TOOLKIT;
}
