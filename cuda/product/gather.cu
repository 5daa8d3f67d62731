// target = bias + the sum of TERMS sources, between any two views. With one term it unrolls windows and
// rearranges filters; with more it adds up partial products and gradients.
#include "product/view.cuh"

struct Arguments {
    const Value* source;
    const Result* bias;
    Result* target;
};

template <class View, class T>
INLINE Packed<T, RUN> read(const T* array, const Share<Grid>& share, Place<View> term = {}) {
    const Place<View> line = term + Place<View>::of_batch(share.batch) + Lines<View>(share.line)[0];
    return read_run<RUN>(array, line, Elements<View>(share.run), 0);
}

INLINE Packed<Result, RUN> sum(const Arguments& arguments, const Share<Grid>& share) {
    float sums[RUN] = {};
    const auto add = [&](const auto& run) {
        UNROLL for (int i = 0; i < RUN; i++)
            sums[i] += run[i];
    };
#pragma unroll 8
    for (int term = 0; term < TERMS; term++)
        add(read(arguments.source, share, Place<Source>::of<Terms>(term)));
    if (HAS_BIAS) add(read<Bias>(arguments.bias, share));
    return Packed<Result, RUN>::of(sums);
}

KERNEL gather(const Arguments arguments) {
    Packed<Result, RUN> runs[Grid::ROUNDS];
    UNROLL for (int round = 0; round < Grid::ROUNDS; round++) {
        const Share<Grid> share(round);
        if (share.is_idle()) continue;
        if constexpr (TERMS == 1 && !HAS_BIAS && IS_SAME<Value, Result>)
            runs[round] = read<Source>(reinterpret_cast<const Result*>(arguments.source), share);
        else
            runs[round] = sum(arguments, share);
    }
    UNROLL for (int round = 0; round < Grid::ROUNDS; round++) {
        const Share<Grid> share(round);
        const Place<Target> line = Place<Target>::of_batch(share.batch) + Lines<Target>(share.line)[0];
        if (!share.is_idle()) write_run(arguments.target, line, Elements<Target>(share.run), 0, runs[round]);
    }
}
