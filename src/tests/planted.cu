// A depthwise 1x1 convolution of one channel, with faults that constants plant in it.
//
//   COUNT           the values
//   LANE_STRIDE     how far apart the values of adjacent lanes lie
//   SHARED_TRIPS    how often each value goes through shared memory, where lanes lie BANK_STRIDE apart
//   LOCAL_TRIPS     how often it goes through an array, which a variable index puts in local memory
//   DELAYS          the dependent multiplications by one that it waits for

struct Arguments {
    const float *input, *weight;
    float* output;
};

KERNEL planted(const Arguments arguments) {
    const float weight = arguments.weight[0], one = weight == 123.0f ? 2.0f : 1.0f;
    volatile float* const own = shared_memory<float>() + threadIdx.x * BANK_STRIDE;
    const int zero = weight == 123.0f;
#pragma unroll 4
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x) {
        const unsigned tile = i / (WARP * LANE_STRIDE) * (WARP * LANE_STRIDE);
        const unsigned index = tile + i % WARP * LANE_STRIDE + i / WARP % LANE_STRIDE;
        float value = arguments.input[index];
        UNROLL for (int trip = 0; trip < SHARED_TRIPS; trip++) {
            *own = value;
            value = *own;
        }
        volatile float array[4];
        UNROLL for (int trip = 0; trip < LOCAL_TRIPS; trip++) {
            array[zero] = value;
            value = array[2 * zero];
        }
        UNROLL for (int delay = 0; delay < DELAYS; delay++)
            value *= one;
        arguments.output[index] = weight * value;
    }
}
