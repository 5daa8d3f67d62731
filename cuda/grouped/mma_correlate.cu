// The weight gradient of a narrow-group convolution on tensor cores. A warp has one chunk, and for each tap:
//
//     16 targets x 16 sources  +=  (16 targets x pixels of the gradient)  *  (pixels x 16 sources)
//
// Lane 4r + w reads channels 2r and 2r + 1 of tile w from both tensors, so an MMA's K is a few adjacent
// pixels of each of four tiles. The plan supplies the constants of tile.cuh, block_sums.cuh and
// block_diagonal.cuh.
#include "grouped/tile.cuh"

#include "grouped/block_diagonal.cuh"
#include "grouped/block_sums.cuh"

struct Arguments {
    const Value *source, *target_grad;
    // [SPLITS][SUMS]
    float* partial_sums;
};

constexpr int LANE_PIXELS = 2 * PER_WORD;
static_assert(SOURCES == 16 && TARGETS == 16, "a chunk is two MMAs side by side");
static_assert(X::TILE % LANE_PIXELS == 0 && Down::SPREAD == 1 && Across::SPREAD == 1);

// A warp's first channel on either side.
struct Channels {
    unsigned target, source;
    bool exists;

    INLINE explicit Channels(Worker worker) : target(worker.channel_number() / CHUNKS * TARGETS) {
        const Chunks chunks(target);
        const int chunk = worker.channel_number() % CHUNKS;
        source = chunks.first_source + chunk * SOURCES;
        exists = chunk < chunks.count;
    }
};

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) grouped_mma_correlate(const Arguments arguments) {
    const Worker worker = Worker::of_thread(warp_index() * WARP);
    const unsigned lane = threadIdx.x % WARP;
    const Channels own(worker);
    const TapBlock taps;
    // [tap][even or odd sources][4]
    float accumulators[TapBlock::COUNT * 8] = {};

    const auto correlate = [&](TileNumber first) {
        const Tile tile(first + lane % 4);
        Tile::Row<2> grads[Y::TILE];
        tile.read<2>(grads, arguments.target_grad, own.target + lane / 4 * 2);
        const Window<2, Y::TAP_BLOCK, X::TAP_BLOCK> window(arguments.source, tile, own.source + lane / 4 * 2,
                                                           taps.ky, taps.kx);
        window.for_each_tap([&](const auto& row, int y, int ky, int kx) {
            UNROLL for (int x = 0; x < X::TILE; x += LANE_PIXELS) {
                unsigned a[4], b[2][2];
                UNROLL for (int i = 0; i < 4; i++) {
                    const int first_x = x + i / 2 * PER_WORD;
                    a[i] = word_of([&](int half) { return grads[y].bits(i % 2, first_x + half); });
                    b[i % 2][i / 2] = word_of(
                        [&](int half) { return row.bits(i % 2, X::pixel_under(first_x + half, kx)); });
                }
                UNROLL for (int odd = 0; odd < 2; odd++)
                    mma_sync_m16n8<Value>(accumulators + (ky * X::TAP_BLOCK + kx) * 8 + 4 * odd, a, b[odd]);
            }
        });
    };
    if (own.exists) worker.for_each_tile<4>(block_split(), correlate);

    write_block_sums(arguments.partial_sums, accumulators, [&](Worker other, int lane, int i) {
        const Channels first(other);
        const int target = lane / 4 * 2 + i % 4 / 2, source = 2 * (lane % 4 * 2 + i % 2) + i % 8 / 4;
        return first.exists ? taps.weight(first.target + target, first.source + source, i / 8) : -1;
    });
}
