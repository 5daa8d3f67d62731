// What filter.cu computes, for planes so small that a lane holds one in its registers. Every index is then a
// constant, and a tap that touches only padding costs nothing. No warp waits for another.
//
//     a warp has one channel, and so one set of filters:  | image 0 | image 1 | ... | image 31 |  one a lane
//
// The plan supplies the constants at the head of parameters.cuh, and:
//   Value, IMAGES, CHANNELS   the input's type and shape, whose planes are HEIGHT x WIDTH
//   STRIDE_Y, STRIDE_X        both 1
//   IS_NHWC                   false
//   IS_ADJOINT                whether it computes the input's gradient
//   THREADS, BLOCKS_PER_SM    the block's size, and the occupancy to allot registers for
//   WARP_FLOATS               one warp's shared memory
#include "haar.cuh"
#include "pyramid/parameters.cuh"

struct Arguments {
    const Value* source;
    Value* target;
    FilterSet<const Parameter> filters;
};

constexpr int AREA = HEIGHT * WIDTH, PASSES = ceil_div(AREA, WARP);
// A warp's shared memory has its filters, and then a plane for each lane.
constexpr int FILTER_PITCH = round_up(TAPS, 4), PLANE_PITCH = AREA | 1;
static_assert(WARP_FLOATS == CHANNEL_FILTERS * FILTER_PITCH + WARP * PLANE_PITCH);
static_assert(STRIDE_Y == 1 && STRIDE_X == 1 && !IS_NHWC);

// x + -0.0f is always x, so the compiler drops the addition. With +0.0f it may not.
constexpr float MINUS_ZERO = -0.0f;

template <int LEVEL> struct Plane {
    static constexpr int ROWS = ceil_div(HEIGHT, 1 << LEVEL), COLUMNS = ceil_div(WIDTH, 1 << LEVEL);
    float at[ROWS][COLUMNS];

    static constexpr bool holds(int y, int x) { return y >= 0 && y < ROWS && x >= 0 && x < COLUMNS; }

    template <class Visit> static INLINE void for_each(Visit visit) {
        UNROLL for (int i = 0; i < ROWS * COLUMNS; i++)
            visit(i / COLUMNS, i % COLUMNS);
    }

    static INLINE Plane filled(float value) {
        Plane plane;
        for_each([&](int y, int x) { plane.at[y][x] = value; });
        return plane;
    }

    INLINE float operator()(int y, int x) const { return at[y][x]; }
};

struct Warp {
    unsigned number = blockIdx.x * (blockDim.x / WARP) + warp_index(), lane = threadIdx.x % WARP;
    unsigned channel = number % CHANNELS, first_image = number / CHANNELS * WARP;
    float* filters = shared_memory<float>() + warp_index() * WARP_FLOATS;
    float* planes = filters + CHANNEL_FILTERS * FILTER_PITCH;

    INLINE float* filter(int level, int band) const {
        return filters + (level == 0 ? 0 : HAS_BASE + 4 * (level - 1) + band) * FILTER_PITCH;
    }

    // Calls visit(turn, offset in the tensor, value in shared memory) for the warp's pixels. The lanes go
    // along one plane at a time, so that their accesses coalesce.
    template <class Visit> INLINE void for_each_pixel(Visit visit) const {
        const Offset first = (Offset(first_image) * CHANNELS + channel) * AREA + lane;
        UNROLL for (int turn = 0; turn < WARP * PASSES; turn++) {
            const int image = turn / PASSES, pixel = turn % PASSES * WARP;
            const Offset offset = first + Offset(image) * CHANNELS * AREA + pixel;
            if (pixel + lane < AREA && (IMAGES % WARP == 0 || first_image + image < IMAGES))
                visit(turn, offset, planes[image * PLANE_PITCH + pixel + lane]);
        }
    }

    // Copies the channel's filters to shared memory, and returns the bias. All loads are issued before any is
    // used.
    INLINE float fetch_filters(const FilterSet<const Parameter>& set) const {
        constexpr int TURNS = ceil_div(TAPS, WARP);
        float weights[CHANNEL_FILTERS][TURNS], bias = MINUS_ZERO;
        UNROLL for (int i = 0; i < CHANNEL_FILTERS; i++) {
            const int level = (i + 4 - HAS_BASE) / 4;
            const Offset index = level == 0 ? channel : 4 * Offset(channel) + (i - HAS_BASE) % 4;
            const Scaled<Parameter, IS_ADJOINT> filter(set.levels[level], level, index);
            UNROLL for (int turn = 0; turn < TURNS; turn++)
                weights[i][turn] = filter.weight(lesser(turn * WARP + lane, TAPS - 1));
            if (level == 0) bias = filter.bias();
        }
        UNROLL for (int i = 0; i < CHANNEL_FILTERS * TURNS; i++) {
            const unsigned tap = i % TURNS * WARP + lane;
            if (tap < TAPS) filters[i / TURNS * FILTER_PITCH + tap] = weights[i / TURNS][i % TURNS];
        }
        return bias;
    }
};

template <int LEVEL, class Source>
INLINE void add_filtered(Plane<LEVEL>& accumulators, const float* filter, const Source& source) {
    float weights[FILTER_PITCH];
    load<FILTER_PITCH, 4>(weights, filter);
    accumulators.for_each([&](int y, int x) {
        const float value = source(y, x);
        UNROLL for (int tap = 0; tap < TAPS; tap++) {
            const int row = y + BEFORE - tap / K, column = x + BEFORE - tap % K;
            if (accumulators.holds(row, column)) accumulators.at[row][column] += weights[tap] * value;
        }
    });
}

template <int LEVEL, class Source> INLINE void analyse(Plane<LEVEL + 1> (&bands)[4], const Source& source) {
    Plane<LEVEL + 1>::for_each([&](int y, int x) {
        const auto at = [&](int row, int column) {
            return Plane<LEVEL>::holds(row, column) ? source(row, column) : 0.0f;
        };
        const Quad quad =
            butterfly(at(2 * y, 2 * x), at(2 * y, 2 * x + 1), at(2 * y + 1, 2 * x), at(2 * y + 1, 2 * x + 1));
        UNROLL for (int band = 0; band < 4; band++)
            bands[band].at[y][x] = quad.at[band];
    });
}

// A plane's filtered values, plus the synthesis of all its coarser levels.
template <int LEVEL, class Source>
INLINE Plane<LEVEL> with_its_levels(const Warp& warp, const Source& source, float bias = MINUS_ZERO) {
    auto result = Plane<LEVEL>::filled(bias);
    if constexpr (LEVEL < LEVELS) {
        Plane<LEVEL + 1> bands[4], filtered[4];
        analyse<LEVEL>(bands, source);
        filtered[0] = with_its_levels<LEVEL + 1>(warp, bands[0]);
        UNROLL for (int band = 1; band < 4; band++) {
            filtered[band] = Plane<LEVEL + 1>::filled(MINUS_ZERO);
            add_filtered(filtered[band], warp.filter(LEVEL + 1, band), bands[band]);
        }
        result.for_each([&](int y, int x) {
            const auto band = [&](int band) { return filtered[band](y / 2, x / 2); };
            result.at[y][x] = unbutterfly(band(0) + bias, band(1), band(2), band(3)).at[y % 2 * 2 + x % 2];
        });
    }
    // The barrier makes the compiler load the plane again, rather than keep it in registers until here.
    if (LEVEL == 0) __syncwarp();
    if (LEVEL > 0 || HAS_BASE) add_filtered(result, warp.filter(LEVEL, 0), source);
    return result;
}

KERNEL __launch_bounds__(THREADS, BLOCKS_PER_SM) pyramid_small(const Arguments arguments) {
    const Warp warp;
    if (warp.first_image >= IMAGES) return;
    Value pixels[WARP * PASSES];
    warp.for_each_pixel([&](int turn, Offset offset, float&) { pixels[turn] = arguments.source[offset]; });
    const float bias = warp.fetch_filters(arguments.filters);
    warp.for_each_pixel([&](int turn, Offset, float& shared) { shared = widen(pixels[turn]); });
    __syncwarp();

    float* const plane = warp.planes + warp.lane * PLANE_PITCH;
    const auto own = [&](int y, int x) -> float& { return plane[y * WIDTH + x]; };
    const Plane<0> result = with_its_levels<0>(warp, own, bias);
    result.for_each([&](int y, int x) { own(y, x) = result(y, x); });
    __syncwarp();
    warp.for_each_pixel(
        [&](int, Offset offset, float& shared) { arguments.target[offset] = narrow<Value>(shared); });
}
