// A thread has RUN neighbouring positions in the bands, and so two rows of 2 RUN pixels of the plane.

constexpr int BAND_HEIGHT = ceil_div(HEIGHT, 2), BAND_WIDTH = ceil_div(WIDTH, 2);
constexpr Offset BAND_PIXELS = Offset(BAND_HEIGHT) * BAND_WIDTH;
constexpr int PIXEL_RUN = widest_divisor(WIDTH, 2 * RUN);
static_assert(BAND_WIDTH % RUN == 0, "a run lies within one row");

// A position in the bands.
struct Block {
    Offset plane;
    int y, x;
    bool exists;
};

INLINE Block own_block() {
    constexpr int ACROSS = BAND_WIDTH / RUN;
    const Counter<PLANES * BAND_PIXELS> i = grid_thread(), row = i / ACROSS;
    return {Offset(row / BAND_HEIGHT), int(row % BAND_HEIGHT), int(i % ACROSS) * RUN,
            row / BAND_HEIGHT < PLANES};
}

// Reads COUNT pixels of a row, ALIGNED at a time. Those outside the plane are zero.
template <int COUNT, int ALIGNED>
INLINE void read_pixels(float* pixels, const Value* tensor, Offset plane, int y, int x) {
    UNROLL for (int i = 0; i < COUNT; i += ALIGNED) {
        Packed<Value, ALIGNED> run = {};
        if (unsigned(y) < HEIGHT && unsigned(x + i) < WIDTH)
            run.read(tensor + (plane * HEIGHT + y) * WIDTH + x + i);
        UNROLL for (int j = 0; j < ALIGNED; j++)
            pixels[i + j] = run[j];
    }
}

// Writes the block's pixels, but for those past an odd side.
INLINE void write_pixels(Value* tensor, Block block, const float (&pixels)[2][2 * RUN]) {
    UNROLL for (int row = 0; row < 2; row++) {
        UNROLL for (int i = 0; i < 2 * RUN; i += PIXEL_RUN) {
            const int y = 2 * block.y + row, x = 2 * block.x + i;
            if (y < HEIGHT && x < WIDTH)
                store<PIXEL_RUN>(tensor + (block.plane * HEIGHT + y) * WIDTH + x, pixels[row] + i);
        }
    }
}
