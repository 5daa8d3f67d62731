// Which pixels a block works on, and where their pyramid lies in shared memory.
//
// A block has SLOTS planes on chip at a time, or one region of a plane too large for that. It keeps
// its channels for life and steps through the batch, so filters stay in registers. Level 0 is the
// plane itself; each further level has four Haar bands. The host chooses every size (tiling.rs).

constexpr int SLOTS = SLOT_IMAGES * SLOT_CHANNELS;
constexpr int CHANNEL_GROUPS = ceil_div(CHANNELS, SLOT_CHANNELS);
constexpr int REGIONS = REGIONS_Y * REGIONS_X;
constexpr unsigned ITEMS = unsigned(IMAGES) * REGIONS;
constexpr int FIRST_LEVEL = HAS_BASE ? 0 : 1;

constexpr int bands_of(int level) { return level == 0 ? 1 : 4; }

INLINE unsigned block_split() { return blockIdx.x / CHANNEL_GROUPS; }
INLINE int block_steps() { return ceil_div(ceil_div(ITEMS, SLOT_IMAGES) - block_split(), SPLITS); }
INLINE int channel_of(unsigned slot) {
    return blockIdx.x % CHANNEL_GROUPS * SLOT_CHANNELS + slot % SLOT_CHANNELS;
}

// What one slot holds during one step: a plane of the tensor, and its region's first pixel.
struct Place {
    Offset plane;
    int y, x;
    bool exists;
};

INLINE Place place_of(unsigned slot, int step) {
    const unsigned item = (block_split() + step * SPLITS) * SLOT_IMAGES + slot / SLOT_CHANNELS;
    const unsigned region = item % REGIONS;
    constexpr int REGION_ROWS = ROWS[0], REGION_COLUMNS = COLUMNS[0];
    const int channel = channel_of(slot);
    return {Offset(item / REGIONS) * CHANNELS + channel, int(region / REGIONS_X) * REGION_ROWS,
            int(region % REGIONS_X) * REGION_COLUMNS, item < ITEMS && channel < CHANNELS};
}

// One level's planes in shared memory. A region also keeps KEPT values of its neighbours on each side.
template <int LEVEL, int ORIGIN, int ROW_PITCH, int PLANE_PITCH, int KEPT_Y, int KEPT_X> struct Planes {
    static constexpr int rows = ROWS[LEVEL], columns = COLUMNS[LEVEL];
    static constexpr int pitch = ROW_PITCH, kept_y = KEPT_Y, kept_x = KEPT_X;
    static constexpr int alignment = widest_divisor(ORIGIN, 4);

    static INLINE int index(int band, int slot, int y, int x) {
        return ORIGIN + (band * SLOTS + slot) * PLANE_PITCH + y * ROW_PITCH + x;
    }
    static INLINE float* at(int band, int slot, int y, int x) {
        return shared_memory<float>() + index(band, slot, y, x);
    }
    static INLINE bool holds(int y, int x) {
        return y >= -KEPT_Y && y < rows + KEPT_Y && x >= -KEPT_X && x < columns + KEPT_X;
    }
};

// What the filters slide over, inside a halo of zeros or of neighbouring regions.
template <int L>
using Haloed = Planes<L, HALOED_ORIGIN[L], HALOED_PITCH[L], HALOED_PLANE[L], REGIONS_Y == 1 ? 0 : KEPT[L],
                      REGIONS_X == 1 ? 0 : KEPT[L]>;
// What lines up with the filters' outputs: their results, or the output gradient's pyramid.
template <int L> using Plain = Planes<L, PLAIN_ORIGIN[L], PLAIN_PITCH[L], PLAIN_PLANE[L], 0, 0>;

// Zeroes the first FLOATS of shared memory. Halos at a plane's edge are never written again.
template <int FLOATS> INLINE void clear_shared() {
    const float zeros[4] = {};
    for (int i = 4 * threadIdx.x; i < FLOATS; i += 4 * THREADS) store<4>(shared_memory<float>() + i, zeros);
    __syncthreads();
}

// Writes BANDS bands of one level to a tensor, neighbouring threads to neighbouring addresses.
template <class From, int LEVEL, int BANDS, int EVERY_Y = 1, int EVERY_X = 1, class T>
INLINE void copy_out(T* tensor, int step, float factor) {
    constexpr int LEVEL_HEIGHT = ceil_div(HEIGHT, 1 << LEVEL), LEVEL_WIDTH = ceil_div(WIDTH, 1 << LEVEL);
    constexpr int OUT_HEIGHT = ceil_div(LEVEL_HEIGHT, EVERY_Y), OUT_WIDTH = ceil_div(LEVEL_WIDTH, EVERY_X);
    constexpr int RUN = EVERY_X == 1 ? widest_divisor(LEVEL_WIDTH, widest_divisor(From::columns, 4)) : 1;
    constexpr unsigned ROW_RUNS = From::columns / RUN, PLANE_RUNS = From::rows * ROW_RUNS;

    for (unsigned i = threadIdx.x; i < SLOTS * BANDS * PLANE_RUNS; i += THREADS) {
        const int slot = i / PLANE_RUNS / BANDS, band = i / PLANE_RUNS % BANDS;
        const int row = i % PLANE_RUNS / ROW_RUNS, column = i % ROW_RUNS * RUN;
        const Place place = place_of(slot, step);
        const unsigned y = (place.y >> LEVEL) + row, x = (place.x >> LEVEL) + column;
        if (!place.exists || y >= LEVEL_HEIGHT || x >= LEVEL_WIDTH || y % EVERY_Y || x % EVERY_X) continue;
        float values[RUN];
        load<RUN, lesser(RUN, From::alignment)>(values, From::at(band, slot, row, column));
        UNROLL for (float& value : values)
            value *= factor;
        const Offset out_row = (place.plane * BANDS + band) * OUT_HEIGHT + y / EVERY_Y;
        store<RUN>(tensor + out_row * OUT_WIDTH + x / EVERY_X, values);
    }
}
