// WTConv, or its adjoint, as banded products. One level's Haar analysis, its four K x K filters and its
// synthesis together are a single filter of 2K x 2K taps on the level before, whose taps depend on where the
// output lies in its 2x2 block. That fits a band of one MMA for each input row, and the base filter is added
// into the first level's. So no band is ever computed: only the pyramid of means, which a warp filters from
// the coarsest level up, each in place.
//
//     x  -- means -->  level 1  -- means -->  level 2
//     |                   |                      |       2K MMAs for each tile of band.cuh
//     y  <-- add --    result   <-- add --    result
//
// The plan supplies the constants of planes.cuh and pyramid/parameters.cuh, and:
//   IS_ADJOINT   whether it computes the input's gradient
//   HAS_DEEP     whether other launches have computed the levels after these
#include "banded/planes.cuh"
#include "haar.cuh"
#include "pyramid/parameters.cuh"

#include "banded/band.cuh"
#include "banded/copy.cuh"
#include "banded/pool.cuh"

struct Arguments {
    const Value* source;
    Value* target;
    const Value* deep;
    FilterSet<const Parameter> filters;
};

// A tile's inputs begin two blocks to its left.
constexpr int LEAD = 4;
static_assert(PER_WORD == 2 && BEFORE <= 2 && K - 1 - BEFORE <= 2, "a tile's inputs are the K of one MMA");

// A warp's floats have the merged taps of each level, and then the base filter. A merged tap is the weight
// between a pixel and one of a block that lies a tap away. It has four values, by whether the two differ in
// their row and in their column within their blocks. Each row of taps ends in a zero, for the lanes that lie
// beside the band.
constexpr int ROW = K + 1, TABLE = K * ROW;
INLINE float* merged_taps(int level) { return warp_floats() + level * TABLE * 4; }
INLINE float* base_taps() { return merged_taps(LEVELS); }
INLINE int tap_or_zero(int kx) { return unsigned(kx) < K ? kx : K; }

// Each lane fills one entry of every table. Returns the bias.
INLINE float merge_filters(const FilterSet<const Parameter>& set) {
    const int entry = lesser(threadIdx.x % WARP, TABLE - 1),
              tap = entry / ROW * K + lesser(entry % ROW, K - 1);
    const bool is_tap = entry % ROW < K;
    const Offset first = Offset(warp_channel()) * 4 * TAPS + (IS_ADJOINT ? TAPS - 1 - tap : tap);
    Quad merged[LEVELS];
    UNROLL for (int level = 0; level < LEVELS; level++) {
        float scales[4], bands[4];
        load<4>(scales, set.levels[level + 1].scale + 4 * warp_channel());
        UNROLL for (int band = 0; band < 4; band++) {
            // Between means, every level has the factor of the first.
            const float weight =
                level_factor(1) * scales[band] * widen((set.levels[level + 1].weight + first)[band * TAPS]);
            bands[band] = is_tap ? weight : 0.0f;
        }
        merged[level] = unbutterfly(bands[0], bands[1], bands[2], bands[3]);
    }
    float base = 0.0f, bias = 0.0f;
    if constexpr (HAS_BASE) {
        const Scaled<Parameter, IS_ADJOINT> filter(set.levels[0], 0, warp_channel());
        base = filter.weight(tap);
        bias = filter.bias();
    }
    if (threadIdx.x % WARP < TABLE) {
        UNROLL for (int level = 0; level < LEVELS; level++)
            store<4>(merged_taps(level) + 4 * entry, merged[level].at);
        base_taps()[entry] = is_tap ? base : 0.0f;
    }
    return bias;
}

// The A fragments for the 2K input rows under a tile.
template <int LEVEL> INLINE void make_bands(unsigned (&bands)[2 * K][4]) {
    const Lane lane;
    const int distance = lane.k - LEAD - lane.x;
    UNROLL for (int row = 0; row < 2 * K; row++) {
        UNROLL for (int i = 0; i < 4; i++) {
            const int kx = tap_or_zero(distance / 2 + i / 2 + BEFORE), other_row = lane.y ^ row % 2;
            float by_column[2];
            load<2>(by_column, merged_taps(LEVEL) + (4 * kx + 2 * other_row) + row / 2 * ROW * 4);
            float taps[2] = {by_column[i % 2], by_column[1 - i % 2]};
            UNROLL for (int half = 0; HAS_BASE && LEVEL == 0 && half < 2; half++) {
                const int column = tap_or_zero(distance + Lane::distance(i) + half + BEFORE);
                const float* const base = base_taps() + (column - lane.y * ROW);
                if (row >= BEFORE && row <= BEFORE + K && unsigned(row - BEFORE - lane.y) < K)
                    taps[half] += base[(row - BEFORE) * ROW];
            }
            bands[row][i] = narrow_pair<Value>(taps[0], taps[1]);
        }
    }
}

// What the next level adds to a lane's outputs on one side. Each of its values covers a 2x2 block.
template <int LEVEL> INLINE float coarser(int pass, int side, int pair) {
    if constexpr (LEVEL + 1 < LEVELS || HAS_DEEP) {
        const auto strip = Strip<Plane<Outputs, LEVEL>>::written_in(pass, side);
        return widen(
            *Plane<Outputs, LEVEL + 1>(lesser(strip.slot, SLOTS - 1), 0, (strip.x + Lane().x) / 2).at(pair));
    }
    return -0.0f;
}

// Each input row is read once, and added to the K tiles that it reaches. The rows are unrolled, so only those
// tiles are live, and rows of padding cost nothing.
template <int LEVEL> INLINE void filter_level(float bias) {
    using In = Plane<Inputs, LEVEL>;
    using Out = Plane<Outputs, LEVEL>;
    constexpr int PAIRS = ceil_div(Out::region_rows, 2);
    unsigned bands[2 * K][4];
    make_bands<LEVEL>(bands);

#pragma unroll 1
    for (int pass = 0; pass < Strip<Out>::PASSES; pass++) {
        const auto strip = Strip<Out>::read_in(pass);
        const In inputs(strip.slot, -2 * BEFORE, strip.x - LEAD + Lane().k);
        const auto read = [&](int row) { return inputs.template read<LANE_PIXELS>(row); };
        const Results<Out> results(pass, 0);
        float accumulators[PAIRS][4];
        Packed<Value, LANE_PIXELS> next[2] = {read(0), read(1)};
        UNROLL for (int step = 0; step < PAIRS + K - 1; step++) {
            const Packed<Value, LANE_PIXELS> pixels[2] = {next[0], next[1]};
            UNROLL for (int i = 0; i < 2; i++)
                next[i] = read(2 * step + 2 + i);
            UNROLL for (int i = 0; step < PAIRS && i < 4; i++)
                accumulators[step][i] = bias + coarser<LEVEL>(pass, i % 2, step);
            UNROLL for (int i = 0; i < 2 * K; i++) {
                const int odd = i / K, ky = K - 1 - i % K, pair = step - ky;
                if (pair >= 0 && pair < PAIRS && In::has_row(2 * (step - BEFORE) + odd))
                    mma_sync_m16n8<Value>(accumulators[pair], bands[2 * ky + odd], pixels[odd].words.at);
            }
            // The finished tile overwrites inputs that every lane has read.
            __syncwarp();
            if (step >= K - 1) results.write(step - K + 1, accumulators[step - K + 1]);
        }
    }
    __syncwarp();
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) banded_wtconv_filter(const Arguments arguments) {
    using Deep = Plane<Outputs, HAS_DEEP * LEVELS>;
    start_loading<Plane<Inputs, 0>>(arguments.source, block_split() * SLOTS);
    if constexpr (HAS_DEEP) start_loading<Deep>(arguments.deep, block_split() * SLOTS);
    const float bias = merge_filters(arguments.filters);
    if constexpr (HAS_DEEP)
        finish_loading<Plane<Inputs, 0>, Deep>();
    else
        finish_loading<Plane<Inputs, 0>>();
    prefetch_next<Plane<Inputs, 0>>(arguments.source, block_split() * SLOTS);
    pool<Inputs, LEVELS - 1>();
    for_each_index<0, LEVELS>([&](auto index) {
        constexpr int LEVEL = LEVELS - 1 - index.value;
        filter_level<LEVEL>(LEVEL == 0 ? bias : -0.0f);
    });
    store_planes<Plane<Outputs, 0>>(arguments.target, block_split() * SLOTS);
}
