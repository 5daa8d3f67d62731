// What the kernels for depthwise layers and narrow groups share. A worker, which is a thread on CUDA cores
// and a warp on tensor cores, keeps the same few channels and walks over tiles of the target. It reads each
// tile's window from global memory straight into registers, and L1 serves the overlap between neighbours.
//
//     block: CHANNEL_WORKERS x TILE_WORKERS           worker: Down::TILE x Across::TILE outputs
//     NHWC   c0 c1 c2 ... | c0 c1 c2 ... |                  +-----------+
//     NCHW   t0 t1 t2 ... | t0 t1 t2 ... |                  |  +-----+  |  window
//            so adjacent workers read adjacent memory       |  | tile|  |
//                                                           |  +-----+  |
// The plan supplies the constants of run.cuh and axis.cuh, and:
//   IMAGES, GROUPS                  the batch, and the layer's groups
//   GROUP_SOURCES, GROUP_TARGETS    a group's channels on either side
//   SOURCES, TARGETS                the channels that a worker reads at a time, and those that it writes
//   IS_ADJOINT                      whether the filter is flipped
//   WEIGHT_GROUP, WEIGHT_TARGET,    the distances between the weights of adjacent groups, channels and taps
//   WEIGHT_SOURCE, WEIGHT_TAP
//   WORKER_THREADS                  1 or a warp's
//   CHANNEL_WORKERS, TILE_WORKERS   a block's workers; CHANNEL_BLOCKS blocks cover the channels
//   SPLITS                          the blocks that share the tiles of the same channels
//   THREADS, BLOCKS_PER_SM          the block's size, and the occupancy to allot registers for
#include "run.cuh"

#include "grouped/axis.cuh"

using Y = Axis<Down, false>;
using X = Axis<Across, !IS_NHWC>;

constexpr int TAPS = Y::TAPS * X::TAPS;
constexpr bool IS_DEPTHWISE = GROUP_SOURCES == 1 && GROUP_TARGETS == 1;
constexpr int SOURCE_CHANNELS = GROUPS * GROUP_SOURCES, TARGET_CHANNELS = GROUPS * GROUP_TARGETS;
using Source = Tensor<SOURCE_CHANNELS, Down::SOURCE, Across::SOURCE>;
using Target = Tensor<TARGET_CHANNELS, Down::TARGET, Across::TARGET>;

constexpr Offset ALL_TILES = Offset(IMAGES) * Down::TILES * Across::TILES;
// The margin leaves room for a loop's last step.
using TileNumber = Counter<ALL_TILES + Offset(SPLITS) * THREADS>;

// Where a weight lies, or -1 if the layer does not connect these two channels.
INLINE int weight_index(unsigned target, unsigned source, int tap) {
    const unsigned group = target / GROUP_TARGETS, in_group = source - group * GROUP_SOURCES;
    if (group >= GROUPS || in_group >= GROUP_SOURCES) return -1;
    return group * WEIGHT_GROUP + target % GROUP_TARGETS * WEIGHT_TARGET + in_group * WEIGHT_SOURCE +
           (IS_ADJOINT ? TAPS - 1 - tap : tap) * WEIGHT_TAP;
}

struct Worker {
    unsigned channel_lane, tile_lane;

    static INLINE Worker of_thread(unsigned thread) {
        const unsigned number = thread / WORKER_THREADS;
        if (IS_NHWC) return {number % CHANNEL_WORKERS, number / CHANNEL_WORKERS};
        return {number / TILE_WORKERS, number % TILE_WORKERS};
    }

    INLINE int first_thread() const {
        return WORKER_THREADS * (IS_NHWC ? tile_lane * CHANNEL_WORKERS + channel_lane
                                         : channel_lane * TILE_WORKERS + tile_lane);
    }

    // A block is padded to whole warps.
    INLINE bool exists() const { return channel_lane < CHANNEL_WORKERS && tile_lane < TILE_WORKERS; }

    // Its place among the workers of all blocks that differ in their channels.
    INLINE unsigned channel_number() const {
        return blockIdx.x % CHANNEL_BLOCKS * CHANNEL_WORKERS + channel_lane;
    }

    // Calls body(first tile) for each of its batches of TOGETHER consecutive tiles.
    template <int TOGETHER, class Body> INLINE void for_each_tile(unsigned split, Body body) const {
#pragma unroll 1
        for (TileNumber first = (TileNumber(split) * TILE_WORKERS + tile_lane) * TOGETHER; first < ALL_TILES;
             first += SPLITS * TILE_WORKERS * TOGETHER)
            body(first);
    }
};

// Whether a channel that a warp's fragment covers is in the tensor. A thread's own channels always are.
template <int CHANNELS> INLINE bool has_channel(int channel) {
    return WORKER_THREADS == 1 || CHANNELS % greater(SOURCES, TARGETS) == 0 || channel < CHANNELS;
}

struct Tile {
    TileNumber image;
    int y, x;
    bool exists;

    // A number past the last tile stands for the last one, so that its window can be read unchecked.
    INLINE explicit Tile(TileNumber number) : exists(number < ALL_TILES) {
        if (!exists) number = ALL_TILES - 1;
        image = number / Across::TILES / Down::TILES;
        y = Y::first_output(number / Across::TILES % Down::TILES);
        x = X::first_output(number % Across::TILES);
    }

    template <int DEPTH>
    using Row =
        Run<Target, DEPTH, X::TILE, IS_NHWC ? lesser(DEPTH, PER_VECTOR) : X::TARGET_VECTOR, Across::DILATION>;

    INLINE Offset offset(int channel, int row) const {
        return Target::at(image, channel, y, x) + row * Down::DILATION * Target::ROW;
    }

    INLINE auto inside(int channel, int row) const {
        return [*this, channel, row](int further, int column) {
            return exists && has_channel<TARGET_CHANNELS>(channel + further) && Y::has_target(y, row) &&
                   X::has_target(x, column);
        };
    }

    template <int DEPTH>
    INLINE void read(Row<DEPTH> (&rows)[Y::TILE], const Value* tensor, int channel) const {
        UNROLL for (int row = 0; row < Y::TILE; row++)
            rows[row].read(tensor + offset(channel, row), inside(channel, row));
    }

    // Writes value(row, column, further channel) for DEPTH channels.
    template <int DEPTH, class Values> INLINE void write(Value* tensor, int channel, Values value) const {
        UNROLL for (int row = 0; row < Y::TILE; row++)
            Row<DEPTH>::of([&](int further, int column) {
                return value(row, column, further);
            }).write(tensor + offset(channel, row), inside(channel, row));
    }
};

// DEPTH channels of the source pixels under a tile and a block of taps.
template <int DEPTH, int TAP_ROWS, int TAP_COLUMNS> struct Window {
    static constexpr int ROWS = Y::window(TAP_ROWS);
    Run<Source, DEPTH, X::window(TAP_COLUMNS), IS_NHWC ? lesser(DEPTH, PER_VECTOR) : X::SOURCE_VECTOR,
        X::STEP>
        rows[ROWS];

    INLINE Window(const Value* tensor, Tile tile, int channel, int first_ky, int first_kx) {
        const int top = Y::origin(tile.y, first_ky), left = X::origin(tile.x, first_kx);
        const Value* const first = tensor + Source::at(tile.image, channel, top, left);
        UNROLL for (int row = 0; row < ROWS; row++) {
            rows[row].read(first + row * Y::STEP * Source::ROW, [&](int further, int column) {
                return has_channel<SOURCE_CHANNELS>(channel + further) && Y::has_source(top, row) &&
                       X::has_source(left, column);
            });
        }
    }

    // Calls visit(window row, y, ky, kx) for each output row y and tap. It uses up one row of the window
    // before the next, so that few of its values are live at once.
    template <class Visit> INLINE void for_each_tap(Visit visit) const {
        UNROLL for (int row = 0; row < ROWS; row++) {
            UNROLL for (int y = 0; y < Y::TILE; y++) {
                const int ky = Y::tap_between(y, row);
                if (ky < 0 || ky >= TAP_ROWS) continue;
                UNROLL for (int kx = 0; kx < TAP_COLUMNS; kx++)
                    visit(rows[row], y, ky, kx);
            }
        }
    }
};
