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
// The plan supplies the constants of planes.cuh, copy.cuh and pyramid/parameters.cuh, and:
//   Argument0, Argument1   the types of the source and the target: Value, or float in mixed precision
//   IS_ADJOINT             whether it computes the input's gradient
//   STRIP_PAIRS            for each level, the pairs of rows in a strip
//   HAS_DEEP               whether other launches have computed the levels after these
#include "banded/planes.cuh"
#include "haar.cuh"
#include "pyramid/parameters.cuh"

#include "banded/band.cuh"
#include "banded/copy.cuh"
#include "banded/pool.cuh"

struct Arguments {
    const Argument0* source;
    Argument1* target;
    const Value* deep;
    FilterSet<const Parameter> filters;
};

// A tile's inputs begin two blocks to its left.
constexpr int LEAD = 4;
static_assert(PER_WORD == 2 && BEFORE <= 2 && K - 1 - BEFORE <= 2, "a tile's inputs are the K of one MMA");

// A merged tap is the weight between a pixel and one of a block that lies a tap away. It depends on whether
// the two differ in their row and in their column within their blocks. An Entry has two registers of an A
// fragment: the taps from a row of a block to an output in an even column, and to one in an odd column.
using Entry = Vector<unsigned, 2>;

// A warp keeps a table of entries for each level. Each row of taps ends in zeros, for the lanes that lie
// beside the band. Only the base filter tells the two rows of a tile apart, so level 0 has four parts, and
// each other level two.
constexpr int ROW = K + 1, TAP_ENTRIES = K * ROW;

template <int LEVEL> INLINE Entry* table(int input_row, int output_row) {
    const int part = LEVEL == 0 ? 2 * input_row + output_row : 2 + 2 * LEVEL + (input_row ^ output_row);
    return reinterpret_cast<Entry*>(warp_floats()) + part * TAP_ENTRIES;
}

// The four merged taps of one of a level's taps.
INLINE Quad merged_taps(Filters<const Parameter> filters, int tap) {
    const Parameter* const weights =
        filters.weight + Offset(warp_channel()) * 4 * TAPS + (IS_ADJOINT ? TAPS - 1 - tap : tap);
    float scales[4], bands[4];
    load<4>(scales, filters.scale + 4 * warp_channel());
    // Between means, every level has the factor of the first.
    UNROLL for (int band = 0; band < 4; band++)
        bands[band] = level_factor(1) * scales[band] * widen(weights[band * TAPS]);
    return unbutterfly(bands[0], bands[1], bands[2], bands[3]);
}

// Each lane fills the entries of one tap in every table. Returns the bias.
INLINE float merge_filters(const FilterSet<const Parameter>& set) {
    const int entry = lesser(threadIdx.x % WARP, TAP_ENTRIES - 1), ky = entry / ROW, kx = entry % ROW;
    Quad merged[LEVELS];
    UNROLL for (int level = 0; level < LEVELS; level++)
        merged[level] = merged_taps(set.levels[level + 1], ky * K + lesser(kx, K - 1));
    // The base filter's taps between the two blocks, by how much further down and across the input lies.
    float base[3][3] = {}, bias = 0.0f;
    if constexpr (HAS_BASE) {
        const Scaled<Parameter, IS_ADJOINT> filter(set.levels[0], 0, warp_channel());
        UNROLL for (int i = 0; i < 9; i++) {
            const unsigned y = 2 * ky - BEFORE + i / 3 - 1, x = 2 * kx - BEFORE + i % 3 - 1;
            if (y < K && x < K) base[i / 3][i % 3] = filter.weight(y * K + x);
        }
        bias = filter.bias();
    }
    for_each_index<0, LEVELS>([&](auto level) {
        UNROLL for (int rows = 0; rows < (level.value == 0 ? 4 : 2); rows++) {
            const int input_row = rows % 2, output_row = rows / 2;
            const auto tap = [&](int input, int output) {
                const float own = merged[level.value].at[2 * (input_row ^ output_row) + (input ^ output)];
                return level.value == 0 ? own + base[1 + input_row - output_row][1 + input - output] : own;
            };
            const Entry taps = {narrow_pair<Value>(tap(0, 0), tap(1, 0)),
                                narrow_pair<Value>(tap(0, 1), tap(1, 1))};
            if (threadIdx.x % WARP < TAP_ENTRIES)
                table<level.value>(input_row, output_row)[entry] = kx < K ? taps : Entry{};
        }
    });
    return bias;
}

// The A fragments for the 2K input rows under a tile.
template <int LEVEL> INLINE void make_bands(unsigned (&bands)[2 * K][4]) {
    const Lane lane;
    UNROLL for (int i = 0; i < 4; i++) {
        const int input_row = i / 2, block = i % 2;
        const unsigned kx = (lane.k - LEAD - lane.x) / 2 + block + BEFORE;
        const Entry* const first = table<LEVEL>(input_row, lane.y) + (kx < K ? kx : K);
        UNROLL for (int ky = 0; ky < K; ky++) {
            const Entry entry = first[ky * ROW];
            UNROLL for (int output = 0; output < 2; output++)
                bands[2 * ky + input_row][2 * block + output] = entry.at[output];
        }
    }
}

// Each output begins at the bias and what the next level adds. One of that level's values covers a 2x2 block.
template <int LEVEL> INLINE void filter_level(float bias) {
    using S = Strip<Plane<Outputs, LEVEL>, STRIP_PAIRS[LEVEL]>;
    constexpr bool HAS_COARSER = LEVEL + 1 < LEVELS || HAS_DEEP;
    unsigned bands[2 * K][4];
    make_bands<LEVEL>(bands);
    filter_strips<S, Plane<Inputs, LEVEL>, 2 * BEFORE, LEAD>(bands, [=](S strip) {
        const Plane<Outputs, LEVEL + HAS_COARSER> blocks(lesser(strip.slot, SLOTS - 1), strip.y / 2,
                                                         (strip.x + Lane().x) / 2);
        return [=](int pair) {
            return bias + (HAS_COARSER && blocks.has_row(blocks.y + pair) ? widen(*blocks.at(pair)) : -0.0f);
        };
    });
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) banded_wtconv_filter(const Arguments arguments) {
    using Deep = Plane<Outputs, HAS_DEEP * LEVELS>;
    const auto load = [&](unsigned first_region) {
        start_loading<Plane<Inputs, 0>>(arguments.source, first_region);
        if constexpr (HAS_DEEP) start_loading<Deep>(arguments.deep, first_region);
    };
    load(first_filling());
    const float bias = merge_filters(arguments.filters);
    for_each_filling([&](unsigned first_region) {
        if constexpr (HAS_DEEP)
            finish_loading<Plane<Inputs, 0>, Deep>();
        else
            finish_loading<Plane<Inputs, 0>>();
        prefetch_next<Plane<Inputs, 0>>(arguments.source, first_region);
        pool<Inputs, LEVELS - 1>();
        for_each_index<0, LEVELS>([&](auto index) {
            constexpr int LEVEL = LEVELS - 1 - index.value;
            filter_level<LEVEL>(LEVEL == 0 ? bias : -0.0f);
        });
        store_planes<Plane<Outputs, 0>>(arguments.target, first_region);
        refill(first_region, load);
    });
}
