// The second rung: a block stages a tile of the input and its filters in shared memory, and a thread keeps
// ROWS x FILTERS sums in registers. Each value that it loads then serves many multiplications.
//
//     block: SIDE x SIDE pixels of 8 * FILTERS output channels
//     thread: (x, y, z) has column x, ROWS rows from y * ROWS, and FILTERS channels from z * FILTERS
#pragma convscope takes conv dtype=f32,tf32
#pragma convscope requires GROUPS == 1 && !HAS_BIAS && STRIDE_Y * STRIDE_X * DILATION_Y * DILATION_X == 1
#pragma convscope requires FILTER_HEIGHT * FILTER_WIDTH <= 9

#pragma convscope tune ROWS = 4, 8, 2
#pragma convscope tune FILTERS = 8, 4
// The input channels that are staged at once.
#pragma convscope tune DEPTH = 8, 4, 16

constexpr int SIDE = 8;
constexpr int BLOCK_FILTERS = 8 * FILTERS;
constexpr int THREADS = SIDE * (SIDE / ROWS) * 8;
constexpr int TILES_ACROSS = (OUT_WIDTH + SIDE - 1) / SIDE;
constexpr int TAPS = FILTER_HEIGHT * FILTER_WIDTH;
constexpr int PATCH_HEIGHT = SIDE + FILTER_HEIGHT - 1, PATCH_WIDTH = SIDE + FILTER_WIDTH - 1;

#pragma convscope launch convolve<<<dim3(TILES_ACROSS * ceil_div(OUT_HEIGHT, SIDE), \
    ceil_div(OUT_CHANNELS, BLOCK_FILTERS), BATCH), dim3(SIDE, SIDE / ROWS, 8)>>>(input, weight, output)
__global__ void __launch_bounds__(THREADS) convolve(const float* input, const float* weight, float* output) {
    __shared__ float patch[DEPTH][PATCH_HEIGHT][PATCH_WIDTH];
    // The four floats of padding spread a row's stores over the banks, and keep its loads aligned.
    __shared__ __align__(16) float filters[DEPTH * TAPS][BLOCK_FILTERS + 4];
    const int top = blockIdx.x / TILES_ACROSS * SIDE, left = blockIdx.x % TILES_ACROSS * SIDE;
    const int first_out = blockIdx.y * BLOCK_FILTERS;
    const int thread = threadIdx.x + SIDE * (threadIdx.y + SIDE / ROWS * threadIdx.z);
    const long long image = blockIdx.z;

    float sums[ROWS][FILTERS] = {};
    for (int first = 0; first < IN_CHANNELS; first += DEPTH) {
        for (int i = thread; i < DEPTH * PATCH_HEIGHT * PATCH_WIDTH; i += THREADS) {
            const int c = i / PATCH_WIDTH / PATCH_HEIGHT, y = i / PATCH_WIDTH % PATCH_HEIGHT, x = i % PATCH_WIDTH;
            const unsigned row = top + y - PAD_TOP, column = left + x - PAD_LEFT;
            const bool is_inside = first + c < IN_CHANNELS && row < IN_HEIGHT && column < IN_WIDTH;
            const float* plane = input + (image * IN_CHANNELS + first + c) * IN_HEIGHT * IN_WIDTH;
            patch[c][y][x] = is_inside ? plane[row * IN_WIDTH + column] : 0.0f;
        }
        for (int i = thread; i < BLOCK_FILTERS * DEPTH * TAPS; i += THREADS) {
            const int out = i / (DEPTH * TAPS), tap = i % (DEPTH * TAPS);
            const bool is_inside = first_out + out < OUT_CHANNELS && first + tap / TAPS < IN_CHANNELS;
            filters[tap][out] = is_inside ? weight[((first_out + out) * IN_CHANNELS + first) * TAPS + tap] : 0.0f;
        }
        __syncthreads();

        for (int c = 0; c < DEPTH; c++) {
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++) {
#pragma unroll
                for (int r = 0; r < ROWS; r++) {
                    const int y = threadIdx.y * ROWS + r + tap / FILTER_WIDTH;
                    const float value = patch[c][y][threadIdx.x + tap % FILTER_WIDTH];
#pragma unroll
                    for (int f = 0; f < FILTERS; f++)
                        sums[r][f] += value * filters[c * TAPS + tap][threadIdx.z * FILTERS + f];
                }
            }
        }
        __syncthreads();
    }

#pragma unroll
    for (int f = 0; f < FILTERS; f++) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const int out = first_out + threadIdx.z * FILTERS + f;
            const int y = top + threadIdx.y * ROWS + r, x = left + threadIdx.x;
            if (out < OUT_CHANNELS && y < OUT_HEIGHT && x < OUT_WIDTH)
                output[((image * OUT_CHANNELS + out) * OUT_HEIGHT + y) * OUT_WIDTH + x] = sums[r][f];
        }
    }
}
