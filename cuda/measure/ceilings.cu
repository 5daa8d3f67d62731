// Micro-kernels that each do only the one thing whose greatest rate they measure. Their results go to
// `target` so that the compiler cannot drop the work.
#include <ptx/mma.cuh>
#include <ptx/wgmma.cuh>

struct Arguments {
    const float* source;
    float* target;
};

KERNEL nothing(const Arguments) {}

// Copies VECTORS vectors of 16 bytes, one a thread.
KERNEL stream_dram(const Arguments arguments) {
    const Offset i = grid_thread();
    if (i >= VECTORS) return;
    float values[4];
    load<4>(values, arguments.source + 4 * i);
    store<4>(arguments.target + 4 * i, values);
}

// Each thread reads REPEATS of the first VECTORS vectors, which fit in L2.
KERNEL stream_l2(const Arguments arguments) {
    const unsigned first = grid_thread(), threads = gridDim.x * blockDim.x;
    unsigned folded = 0;
#pragma unroll 8
    for (unsigned repeat = 0; repeat < REPEATS; repeat++)
        folded ^= read_from_l2(arguments.source + (first + repeat * threads) % VECTORS * 4);
    arguments.target[first] = __uint_as_float(folded);
}

// CHAINS x REPEATS multiply-adds a thread.
KERNEL multiply_f32(const Arguments arguments) {
    const float factor = arguments.source[0];
    float sums[CHAINS];
    load<CHAINS, 1>(sums, arguments.source + threadIdx.x);
#pragma unroll 32
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        UNROLL for (float& sum : sums)
            sum = sum * factor + 1.0f;
    }
    UNROLL for (int i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    arguments.target[grid_thread()] = sums[0];
}

// Pairs of f16 between -1 and 1: tensor cores draw less power, and so run faster, on zeros.
INLINE unsigned some_pair(const float* source) { return __float_as_uint(*source) & 0xbbffbbff; }

// CHAINS x REPEATS products of 16x16 by 16x8 a warp, by wgmma on Hopper and mma.sync elsewhere.
KERNEL multiply_tensor(const Arguments arguments) {
    const unsigned pair = some_pair(arguments.source + threadIdx.x),
                   a[4] = {pair, pair ^ 1, pair ^ 2, pair ^ 3};
    float sums[4 * CHAINS] = {};
#if __CUDA_ARCH__ == 900
    unsigned* const lines = shared_memory<unsigned>();
    for (int i = threadIdx.x; i < 8 * CHAINS * 128 / 4; i += blockDim.x)
        lines[i] = some_pair(arguments.source + i);
    publish_shared();
    __syncthreads();
    prepare_products();
#pragma unroll 4
    for (int repeat = 0; repeat < REPEATS; repeat++)
        start_multiplying<Half, 8 * CHAINS, false>(sums, a, describe_lines<128>(lines));
    group_products();
    wait_for_products<0>();
    UNROLL for (float& sum : sums)
        pin(sum);
#else
    const unsigned b[2] = {pair ^ 4, pair ^ 5};
    load<4 * CHAINS, 1>(sums, arguments.source + threadIdx.x);
#pragma unroll 4
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        UNROLL for (int chain = 0; chain < CHAINS; chain++)
            multiply_16x8<Half>(sums + 4 * chain, a, b);
    }
#endif
    UNROLL for (int i = 1; i < 4 * CHAINS; i++)
        sums[0] += sums[i];
    arguments.target[grid_thread()] = sums[0];
}
