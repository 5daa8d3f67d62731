// A 1x1 convolution of one channel, with faults that its options plant in it.
#pragma convscope takes conv
#pragma convscope requires IN_CHANNELS == 1 && OUT_CHANNELS == 1 && FILTER_HEIGHT * FILTER_WIDTH == 1

// How far apart the values of adjacent lanes lie.
#pragma convscope tune LANE_STRIDE = 1, 256
// How often each value goes through shared memory, and how far apart the lanes lie there.
#pragma convscope tune SHARED_TRIPS = 0, 4
#pragma convscope tune BANK_STRIDE = 1, 16
// How often it goes through an array, which a variable index puts in local memory.
#pragma convscope tune LOCAL_TRIPS = 0, 16
// The dependent multiplications by one that it waits for.
#pragma convscope tune DELAYS = 0, 400
#pragma convscope tune BLOCKS = 12672, 33, 132, 136
#pragma convscope tune THREADS = 256, 1024

constexpr unsigned COUNT = BATCH * IN_HEIGHT * IN_WIDTH, WARP = 32;

#pragma convscope launch planted<<<BLOCKS, THREADS, 4 * THREADS * BANK_STRIDE>>>(input, weight, output)
__global__ void planted(const float* input, const float* weights, float* output) {
    extern __shared__ float shared[];
    const float weight = weights[0], one = weight == 123.0f ? 2.0f : 1.0f;
    volatile float* const own = shared + threadIdx.x * BANK_STRIDE;
    const int zero = weight == 123.0f;
#pragma unroll 4
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x) {
        const unsigned tile = i / (WARP * LANE_STRIDE) * (WARP * LANE_STRIDE);
        const unsigned index = tile + i % WARP * LANE_STRIDE + i / WARP % LANE_STRIDE;
        float value = input[index];
#pragma unroll
        for (int trip = 0; trip < SHARED_TRIPS; trip++) {
            *own = value;
            value = *own;
        }
        volatile float array[4];
#pragma unroll
        for (int trip = 0; trip < LOCAL_TRIPS; trip++) {
            array[zero] = value;
            value = array[2 * zero];
        }
#pragma unroll
        for (int delay = 0; delay < DELAYS; delay++)
            value *= one;
        output[index] = weight * value;
    }
}
