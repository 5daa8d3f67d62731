// Transposes each image, a ROWS x COLUMNS matrix, a tile at a time through shared memory so that
// both the reads and the writes are of neighbouring addresses.

struct Arguments {
    const Value* source;
    Value* target;
};

KERNEL __launch_bounds__(THREADS) transpose(const Arguments arguments) {
    constexpr unsigned DOWN = ceil_div(ROWS, TILE), ACROSS = ceil_div(COLUMNS, TILE);
    constexpr int PITCH = TILE + 1, LINES_AT_ONCE = THREADS / TILE;
    static_assert(THREADS % TILE == 0 && TILE % LINES_AT_ONCE == 0,
                  "the threads cover a tile in whole rounds");
    const Offset image = Offset(blockIdx.x / ACROSS / DOWN) * ROWS * COLUMNS;
    const Offset top = Offset(blockIdx.x / ACROSS % DOWN) * TILE, left = Offset(blockIdx.x % ACROSS) * TILE;
    const int along = threadIdx.x % TILE, first_line = threadIdx.x / TILE;
    float* const tile = shared_memory<float>();

    UNROLL for (int round = 0; round < TILE; round += LINES_AT_ONCE) {
        const int row = first_line + round;
        const bool is_inside = top + row < ROWS && left + along < COLUMNS;
        tile[row * PITCH + along] =
            is_inside ? widen(arguments.source[image + (top + row) * COLUMNS + left + along]) : 0.0f;
    }
    __syncthreads();
    UNROLL for (int round = 0; round < TILE; round += LINES_AT_ONCE) {
        const int column = first_line + round;
        if (left + column < COLUMNS && top + along < ROWS)
            arguments.target[image + (left + column) * ROWS + top + along] =
                narrow<Value>(tile[along * PITCH + column]);
    }
}
