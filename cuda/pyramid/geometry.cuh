// Which pixels a block of filter.cu or correlate.cu works on, and where their pyramid lies in shared memory.
//
// Level 0 is a plane itself, and each further level has four Haar bands of half the size. A block has SLOTS
// planes on chip at a time, or one region of a plane that is too large for that. It keeps the same channels
// while it iterates over images and regions, so that their filters can stay in registers.
//
// The plan supplies these (pyramid/gpu/schedule.rs). Those marked [l] have a value for each level.
//   Value, IMAGES, CHANNELS      the input's type and shape, whose planes are HEIGHT x WIDTH
//   STRIDE_Y, STRIDE_X           the output keeps every STRIDE-th pixel
//   THREADS, BLOCKS_PER_SM       the block's size, and the occupancy to allot registers for
//   SLOT_IMAGES, SLOT_CHANNELS   the planes on chip at once
//   SPLITS                       the blocks that share the iterations of the same channels
//   REGIONS_Y, REGIONS_X         the regions of a plane, each of ROWS[l] x COLUMNS[l]
//   MARGIN, KEPT[l]              the pixels loaded around a region, and the values kept around it
//   CELL_ROWS, CELL_COLUMNS      the 4x4 patches that go to adjacent lanes (analysis.cuh)
//   TILE_ROWS[l], TILE_COLUMNS   a thread's tile; tiles are shorter from FIRST_SHORT_LEVEL on
//   FIRST_TILE[l]                the thread that has a level's first tile
//   HALOED_ORIGIN[l]             where the filters' inputs begin in shared memory, in floats, with
//                                HALOED_PITCH[l] between rows and HALOED_PLANE[l] between planes
//   PLAIN_ORIGIN[l]              the same for their outputs, with PLAIN_PITCH[l] and PLAIN_PLANE[l]
//   HALOED_FLOATS, SHARED_FLOATS the size of all the inputs, which come first, and of everything

constexpr int SLOTS = SLOT_IMAGES * SLOT_CHANNELS;
constexpr int CHANNEL_GROUPS = ceil_div(CHANNELS, SLOT_CHANNELS);
constexpr int REGIONS = REGIONS_Y * REGIONS_X;
constexpr unsigned ITEMS = unsigned(IMAGES) * REGIONS;
// Adjacent lanes read and write adjacent memory, so in NHWC they have the same pixels of different slots.
constexpr unsigned INTERLEAVED = IS_NHWC ? SLOT_CHANNELS : 1;
constexpr int FIRST_LEVEL = HAS_BASE ? 0 : 1;

constexpr int bands_of(int level) { return level == 0 ? 1 : 4; }

INLINE unsigned block_split() { return blockIdx.x / CHANNEL_GROUPS; }
INLINE int block_iterations() { return ceil_div(ceil_div(ITEMS, SLOT_IMAGES) - block_split(), SPLITS); }
INLINE int channel_of(unsigned slot) {
    return blockIdx.x % CHANNEL_GROUPS * SLOT_CHANNELS + slot % SLOT_CHANNELS;
}

// What one slot holds during one iteration: a plane of the tensor, and the first pixel of a region of it.
struct Region {
    PlaneIndex plane;
    int y, x;
    bool exists;
};

INLINE Region region_of(unsigned slot, int iteration) {
    const unsigned item = (block_split() + iteration * SPLITS) * SLOT_IMAGES + slot / SLOT_CHANNELS;
    const unsigned index = item % REGIONS;
    constexpr int REGION_ROWS = ROWS[0], REGION_COLUMNS = COLUMNS[0];
    const int channel = channel_of(slot);
    return {{item / REGIONS, channel}, int(index / REGIONS_X) * REGION_ROWS,
            int(index % REGIONS_X) * REGION_COLUMNS, item < ITEMS && channel < CHANNELS};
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

// The filters' inputs, inside a halo of zeros or of the neighbouring regions' values.
template <int L>
using Haloed = Planes<L, HALOED_ORIGIN[L], HALOED_PITCH[L], HALOED_PLANE[L], REGIONS_Y == 1 ? 0 : KEPT[L],
                      REGIONS_X == 1 ? 0 : KEPT[L]>;
// Planes with no halo: the filters' outputs or, in correlate.cu, the pyramid of the output's gradient.
template <int L> using Plain = Planes<L, PLAIN_ORIGIN[L], PLAIN_PITCH[L], PLAIN_PLANE[L], 0, 0>;

// Zeroes the first FLOATS of shared memory. Halos at a plane's edge are never written again.
template <int FLOATS> INLINE void clear_shared() {
    const float zeros[4] = {};
    for (int i = 4 * threadIdx.x; i < FLOATS; i += 4 * THREADS) store<4>(shared_memory<float>() + i, zeros);
    __syncthreads();
}

// Writes the first BANDS bands of one level to a tensor, times `factor`, with coalesced stores. It keeps
// every EVERY_Y-th row and every EVERY_X-th column.
template <class From, int LEVEL, int BANDS, int EVERY_Y = 1, int EVERY_X = 1, class T>
INLINE void copy_out(T* tensor, int iteration, float factor) {
    constexpr int LEVEL_HEIGHT = ceil_div(HEIGHT, 1 << LEVEL), LEVEL_WIDTH = ceil_div(WIDTH, 1 << LEVEL);
    constexpr int OUT_HEIGHT = ceil_div(LEVEL_HEIGHT, EVERY_Y), OUT_WIDTH = ceil_div(LEVEL_WIDTH, EVERY_X);
    constexpr int VECTOR =
        EVERY_X == 1 && !IS_NHWC ? widest_divisor(LEVEL_WIDTH, widest_divisor(From::columns, 4)) : 1;
    static_assert(BANDS == 1 || !IS_NHWC, "a channel's bands are written as one tall plane");
    constexpr unsigned ROW_VECTORS = From::columns / VECTOR, PLANE_VECTORS = From::rows * ROW_VECTORS;

    for (unsigned task = threadIdx.x; task < SLOTS * BANDS * PLANE_VECTORS; task += THREADS) {
        const unsigned i = task / INTERLEAVED;
        const int slot = i / PLANE_VECTORS / BANDS * INTERLEAVED + task % INTERLEAVED;
        const int band = i / PLANE_VECTORS % BANDS;
        const int row = i % PLANE_VECTORS / ROW_VECTORS, column = i % ROW_VECTORS * VECTOR;
        const Region region = region_of(slot, iteration);
        const unsigned y = (region.y >> LEVEL) + row, x = (region.x >> LEVEL) + column;
        if (!region.exists || y >= LEVEL_HEIGHT || x >= LEVEL_WIDTH || y % EVERY_Y || x % EVERY_X) continue;
        float values[VECTOR];
        load<VECTOR, lesser(VECTOR, From::alignment)>(values, From::at(band, slot, row, column));
        UNROLL for (float& value : values)
            value *= factor;
        const int out_y = band * OUT_HEIGHT + y / EVERY_Y, out_x = x / EVERY_X;
        store<VECTOR>(tensor + region.plane.offset<BANDS * OUT_HEIGHT, OUT_WIDTH>(out_y, out_x), values);
    }
}
