// The first rung: a thread for each output, straight from the definition.
#pragma convscope takes conv dtype=f32,tf32
#pragma convscope requires GROUPS == 1 && !HAS_BIAS && STRIDE_Y * STRIDE_X * DILATION_Y * DILATION_X == 1

#pragma convscope launch convolve<<<dim3(ceil_div(OUT_HEIGHT * OUT_WIDTH, 256), OUT_CHANNELS, BATCH), 256>>> \
    (input, weight, output)
__global__ void convolve(const float* input, const float* weight, float* output) {
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x, out = blockIdx.y;
    const long long image = blockIdx.z;
    if (pixel >= OUT_HEIGHT * OUT_WIDTH) return;
    const int y = pixel / OUT_WIDTH, x = pixel % OUT_WIDTH;

    float sum = 0.0f;
    for (int c = 0; c < IN_CHANNELS; c++) {
        const float* plane = input + (image * IN_CHANNELS + c) * IN_HEIGHT * IN_WIDTH;
        const float* filter = weight + (out * IN_CHANNELS + c) * FILTER_HEIGHT * FILTER_WIDTH;
        for (int ky = 0; ky < FILTER_HEIGHT; ky++) {
            for (int kx = 0; kx < FILTER_WIDTH; kx++) {
                const int row = y + ky - PAD_TOP, column = x + kx - PAD_LEFT;
                if (row < 0 || row >= IN_HEIGHT || column < 0 || column >= IN_WIDTH) continue;
                // Two loads for each multiplication.
                sum += plane[row * IN_WIDTH + column] * filter[ky * FILTER_WIDTH + kx];
            }
        }
    }
    output[(image * OUT_CHANNELS + out) * OUT_HEIGHT * OUT_WIDTH + pixel] = sum;
}
