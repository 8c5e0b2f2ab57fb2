/* What NVIDIA's libraries can do with no GPU. Prints every result. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nccl.h>
#include <stdio.h>

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))

static void random_numbers(void)
{
    curandGenerator_t generator;
    double numbers[4] = {0};
    SHOW(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_MT19937));
    SHOW(curandSetPseudoRandomGeneratorSeed(generator, 12345));
    SHOW(curandGenerateNormalDouble(generator, numbers, 4, 10.5, 0.25));
    printf("%a %a %a %a\n", numbers[0], numbers[1], numbers[2], numbers[3]);
    SHOW(curandSetGeneratorOrdering(generator, CURAND_ORDERING_QUASI_DEFAULT));
    SHOW(curandDestroyGenerator(generator));
}

static void descriptors(void)
{
    cublasLtMatrixLayout_t layout;
    uint64_t columns = 0;
    SHOW(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 3, 5, 4));
    SHOW(cublasLtMatrixLayoutGetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_COLS, &columns,
                                          sizeof columns, &(size_t){0}));
    SHOW(columns);

    cusparseMatDescr_t matrix;
    SHOW(cusparseCreateMatDescr(&matrix));
    SHOW(cusparseSetMatIndexBase(matrix, CUSPARSE_INDEX_BASE_ONE));
    SHOW(cusparseGetMatIndexBase(matrix));

    cudnnTensorDescriptor_t tensor;
    size_t bytes = 0;
    SHOW(cudnnCreateTensorDescriptor(&tensor));
    SHOW(cudnnSetTensor4dDescriptorEx(tensor, CUDNN_DATA_FLOAT, 2, 3, 4, 5, 60, 20, 5, 1));
    SHOW(cudnnGetTensorSizeInBytes(tensor, &bytes));
    SHOW(bytes);

    syevjInfo_t jacobi;
    SHOW(cusolverDnCreateSyevjInfo(&jacobi));
    SHOW(cusolverDnXsyevjSetTolerance(jacobi, 1e-7));
}

int main(void)
{
    random_numbers();
    descriptors();
    int versions[3] = {0};
    SHOW(cublasGetProperty(MAJOR_VERSION, &versions[0]));
    SHOW(cufftGetVersion(&versions[1]));
    SHOW(ncclGetVersion(&versions[2]));
    printf("%d %d %d\n", versions[0], versions[1], versions[2]);
    SHOW(cublasSscal(NULL, 0, NULL, NULL, 1));
    puts(cudaGetErrorName(cudaErrorInvalidValue));
    struct cudaChannelFormatDesc format =
        cudaCreateChannelDesc(8, 16, 24, 32, cudaChannelFormatKindFloat);
    printf("%d %d %d\n", format.x, format.w, format.f);
}
