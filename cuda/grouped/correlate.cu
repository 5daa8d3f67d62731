// The weight gradient of a depthwise or narrow-group convolution on CUDA cores: the correlation of the source
// with the target's gradient. A thread has an accumulator for each tap of a block and each pair of its
// channels.
//
//     tile of the gradient * window of the source  -->  accumulators  -->  partial sums  -->  finish.cu
//
// The plan supplies the constants of tile.cuh and block_sums.cuh, and:
//   HAS_BIAS   whether it also sums the target's gradient, which is the bias's
#include "grouped/tile.cuh"

#include "grouped/block_sums.cuh"

struct Arguments {
    const Value *source, *target_grad;
    // [SPLITS][SUMS]
    float* partial_sums;
};

static_assert(WORKER_THREADS == 1 && Down::SPREAD == 1 && Across::SPREAD == 1);

// A group's source channels are shared among SOURCE_WORKERS threads, each with TERMS of them for a target.
constexpr int TERMS = IS_DEPTHWISE ? 1 : SOURCES, SOURCE_WORKERS = GROUP_SOURCES / TERMS;
// The accumulators: [target][term][tap], and then the bias's [target].
constexpr int PRODUCTS = TARGETS * TERMS * TapBlock::COUNT;

// A thread's first channel on either side.
struct Channels {
    unsigned target, source;

    INLINE explicit Channels(Worker worker)
        : target(worker.channel_number() / SOURCE_WORKERS * TARGETS),
          source(target / GROUP_TARGETS * GROUP_SOURCES + worker.channel_number() % SOURCE_WORKERS * TERMS) {}
};

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) grouped_correlate(const Arguments arguments) {
    const Worker worker = Worker::of_thread(threadIdx.x);
    const Channels own(worker);
    const TapBlock taps;
    float accumulators[PRODUCTS + HAS_BIAS * TARGETS] = {};

    const auto correlate = [&](TileNumber number) {
        const Tile tile(number);
        Tile::Row<TARGETS> grads[Y::TILE];
        tile.read<TARGETS>(grads, arguments.target_grad, own.target);
        const Window<SOURCES, Y::TAP_BLOCK, X::TAP_BLOCK> window(arguments.source, tile, own.source, taps.ky,
                                                                 taps.kx);
        window.for_each_tap([&](const auto& row, int y, int ky, int kx) {
            UNROLL for (int x = 0; x < X::TILE; x++) {
                UNROLL for (int pair = 0; pair < TARGETS * TERMS; pair++) {
                    const int target = pair / TERMS, source = IS_DEPTHWISE ? target : pair % TERMS;
                    accumulators[pair * TapBlock::COUNT + ky * X::TAP_BLOCK + kx] +=
                        grads[y].at(target, x) * row.at(source, X::pixel_under(x, kx));
                }
            }
        });
        if constexpr (HAS_BIAS) {
            UNROLL for (int i = 0; i < Y::TILE * X::TILE * TARGETS; i++)
                accumulators[PRODUCTS + i % TARGETS] +=
                    grads[i / TARGETS / X::TILE].at(i % TARGETS, i / TARGETS % X::TILE);
        }
    };
    if (worker.exists() && own.target < TARGET_CHANNELS) worker.for_each_tile<1>(block_split(), correlate);

    write_block_sums(arguments.partial_sums, accumulators, [&](Worker other, int, int i) {
        const Channels first(other);
        if (i < PRODUCTS) {
            const int target = i / TapBlock::COUNT / TERMS, term = i / TapBlock::COUNT % TERMS;
            return taps.weight(first.target + target, first.source + (IS_DEPTHWISE ? target : term),
                               i % TapBlock::COUNT);
        }
        // Of all the threads that have summed a channel's gradient, the first gives it.
        const bool is_first = first.source % GROUP_SOURCES == 0 && taps.ky == 0 && taps.kx == 0;
        return is_first && first.target < TARGET_CHANNELS
                   ? SUMS - TARGET_CHANNELS + int(first.target) + i - PRODUCTS
                   : -1;
    });
}
