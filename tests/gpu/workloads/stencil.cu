// Smooths an array again and again. The argument sets the work of each launch, but not their
// number.
#include "check.cuh"

constexpr int SIZE = 1 << 21;
constexpr int BLOCK = 256;

extern "C" __global__ void smooth(const float *in, float *out, int sweeps)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float around = 0.25F * (in[(i + SIZE - 1) % SIZE] + in[(i + 1) % SIZE]);
    float value = in[i];
    for (int sweep = 0; sweep < sweeps; sweep++)
        value = 0.5F * __sinf(value) + around;
    out[i] = value;
}

extern "C" __global__ void damp(const float *in, float *out)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    out[i] = 0.9F * in[i] + 0.1F;
}

int main(int, char **argv)
{
    float *arrays;
    CHECK(cudaMalloc(&arrays, 2 * SIZE * sizeof(float)));
    CHECK(cudaMemset(arrays, 0, 2 * SIZE * sizeof(float)));
    for (int step = 1; step <= 500; step++) {
        smooth<<<SIZE / BLOCK, BLOCK>>>(arrays, arrays + SIZE, std::atoi(argv[1]));
        damp<<<SIZE / BLOCK, BLOCK>>>(arrays + SIZE, arrays);
        if (step % 10 == 0)
            CHECK(cudaDeviceSynchronize());
    }
}
