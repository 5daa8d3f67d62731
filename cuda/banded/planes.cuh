// Where the banded kernels keep their planes. A block has BLOCK_CHANNELS channels, one for each warp, and of
// each channel SLOTS planes side by side: those of several images, or regions of planes that are too large.
//
//     a channel's shared memory:    |<- SLOT_PITCH ->|
//                                   +--+----------+--+--+----------+--+
//                               TOP |  |  margin  |  |  |          |  |
//                                   |  +----------+  |  +----------+  |
//                                   |  |  slot 0  |  |  |  slot 1  |  |   ROWS
//                                   +--+----------+--+--+----------+--+
//                                   LEFT
//
// The plan supplies the constants of run.cuh, and:
//   IMAGES, CHANNELS           the tensors' shape
//   BLOCK_CHANNELS, SLOTS      the planes on chip at once
//   REGIONS_Y, REGIONS_X       the regions of a plane
//   CHANNEL_BYTES              a warp's shared memory, in which its floats begin at FLOATS_AT bytes
//   IS_TRANSPOSED              whether NHWC is copied as squares of eight channels by eight pixels
//   BLOCKS_PER_SM              the occupancy to allot registers for
//   Inputs, Outputs            the planes under the filter, and its results or their gradient. Each has
//     STRIDE_Y, STRIDE_X         at level 0, the tensor has only every STRIDE-th pixel of the plane
//                              and, for each level of a pyramid,
//     HEIGHT, WIDTH              the whole plane
//     REGION_ROWS,               a region without its margin
//     REGION_COLUMNS
//     TOP, LEFT, ROWS, COLUMNS   the margin before a region, and what is stored with the margin
//     ORIGIN, PITCH, SLOT_PITCH  where the first value is, and the distances between rows and slots
#include "run.cuh"

constexpr int THREADS = BLOCK_CHANNELS * WARP, CHANNEL_BLOCKS = ceil_div(CHANNELS, BLOCK_CHANNELS);
constexpr unsigned REGIONS = REGIONS_Y * REGIONS_X, ALL_REGIONS = IMAGES * REGIONS;

INLINE unsigned warp_in_block() { return BLOCK_CHANNELS == 1 ? 0 : thread_index() / WARP; }
INLINE int first_channel() { return blockIdx.x % CHANNEL_BLOCKS * BLOCK_CHANNELS; }
// A warp past the last channel repeats the last one's work, and its results are dropped.
INLINE int warp_channel() { return lesser(first_channel() + warp_in_block(), CHANNELS - 1); }
INLINE bool warp_has_channel() { return first_channel() + warp_in_block() < CHANNELS; }
INLINE unsigned block_split() { return blockIdx.x / CHANNEL_BLOCKS; }

// Every eight channels begin 64 bytes later, so that the lanes which copy one NHWC pixel use other banks.
INLINE char* channel_memory(unsigned channel) {
    return shared_memory<char>() + channel * CHANNEL_BYTES + channel / 8 * 64;
}
INLINE float* warp_floats() { return reinterpret_cast<float*>(channel_memory(warp_in_block()) + FLOATS_AT); }

// A place in one level of Inputs or Outputs. Pixels are counted from a region's corner, so those of the
// margin are negative. Kernels find a place once, and reach the pixels around it by constant distances.
template <class P, int LEVEL> struct Plane {
    static constexpr int height = P::HEIGHT[LEVEL], width = P::WIDTH[LEVEL];
    static constexpr int stride_y = LEVEL == 0 ? P::STRIDE_Y : 1, stride_x = LEVEL == 0 ? P::STRIDE_X : 1;
    static constexpr int region_rows = P::REGION_ROWS[LEVEL], region_columns = P::REGION_COLUMNS[LEVEL];
    static constexpr int top = P::TOP[LEVEL], left = P::LEFT[LEVEL];
    static constexpr int rows = P::ROWS[LEVEL], columns = P::COLUMNS[LEVEL];
    static constexpr int origin = P::ORIGIN[LEVEL], pitch = P::PITCH[LEVEL],
                         slot_pitch = P::SLOT_PITCH[LEVEL];
    static_assert((left | columns | slot_pitch) % 8 == 0 && (origin | pitch) % PER_VECTOR == 0,
                  "rows are read as whole vectors");

    // Counted in bytes, a constant distance becomes part of the instruction that reads or writes.
    static constexpr int BYTES = sizeof(Value);
    char* pointer;
    int slot, y, x;

    INLINE Plane(int slot, int y, int x, unsigned channel = warp_in_block())
        : pointer(channel_memory(channel) +
                  BYTES * (origin + slot * slot_pitch + (top + y) * pitch + left + x)),
          slot(slot), y(y), x(x) {}

    static constexpr bool has_row(int y) { return unsigned(y + top) < rows; }

    INLINE bool is_stored(int down, int across) const {
        return slot < SLOTS && has_row(y + down) && unsigned(x + left + across) < columns;
    }

    INLINE Value* at(int down, int across = 0) const {
        return reinterpret_cast<Value*>(pointer + BYTES * (down * pitch + across));
    }

    // COUNT pixels from a multiple of COUNT on. What is not stored is padding, and reads as zero.
    template <int COUNT> INLINE Packed<Value, COUNT> read(int down, int across = 0) const {
        Packed<Value, COUNT> pixels = {};
        if (is_stored(down, across)) pixels.read(at(down, across));
        return pixels;
    }

    template <int COUNT> INLINE void write(int down, const float (&values)[COUNT]) const {
        if (is_stored(down, 0)) Packed<Value, COUNT>::of(values).write(at(down));
    }
};
