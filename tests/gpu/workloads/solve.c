/* A sparse product, one with no non-zeros, and an LU factorisation. Prints every number. */
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) ((call) == 0 ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

enum {
    N = 600
};

static void *on_device(const void *values, size_t bytes)
{
    void *copy;
    CHECK(cudaMalloc(&copy, bytes));
    if (values)
        CHECK(cudaMemcpy(copy, values, bytes, cudaMemcpyHostToDevice));
    return copy;
}

static void print(const double *values, size_t count)
{
    static double copy[N * N];
    CHECK(cudaMemcpy(copy, values, count * sizeof *copy, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < count; i++)
        printf("%a\n", copy[i]);
}

/* A diagonal matrix of that many rows. */
static void multiply(cusparseHandle_t handle, int rows)
{
    static int counting[N + 1];
    static double values[N];
    for (int i = 0; i < N; i++) {
        counting[i + 1] = i + 1;
        values[i] = 1.0 / (i + 3);
    }
    int *indices = on_device(counting, sizeof counting);
    double *in = on_device(values, sizeof values);
    double *out = on_device(values, sizeof values);
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    CHECK(cusparseCreateCsr(&matrix, rows, rows, rows, indices, indices, in, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&x, rows, in, CUDA_R_64F));
    CHECK(cusparseCreateDnVec(&y, rows, out, CUDA_R_64F));
    CHECK(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &(double){2}, matrix, x,
                       &(double){0.5}, y, CUDA_R_64F, CUSPARSE_SPMV_CSR_ALG2,
                       on_device(NULL, 1 << 20)));
    print(out, rows);
}

static void factorise(void)
{
    static double values[N * N];
    for (int i = 0; i < N * N; i++)
        values[i] = (i * 37 % 101) / 101.0 + (i % (N + 1) == 0);
    double *matrix = on_device(values, sizeof values);
    cusolverDnHandle_t handle;
    int size;
    CHECK(cusolverDnCreate(&handle));
    CHECK(cusolverDnDgetrf_bufferSize(handle, N, N, matrix, N, &size));
    CHECK(cusolverDnDgetrf(handle, N, N, matrix, N, on_device(NULL, size * sizeof(double)),
                           on_device(NULL, N * sizeof(int)), on_device(NULL, sizeof(int))));
    print(matrix, (size_t)N * N);
}

int main(int argc, char **argv)
{
    (void)argv;
    cusparseHandle_t handle;
    CHECK(cusparseCreate(&handle));
    multiply(handle, argc > 1 ? 0 : N);
    if (argc == 1)
        factorise();
}
