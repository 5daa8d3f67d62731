// One of Winograd's three transforms on its own, a square a thread, from memory to memory.
#include "winograd/transform.cuh"

struct Arguments {
    const Value* source;
    const Result* bias;
    Result* target;
};

template <class View> INLINE Place<View> corner(const Share<Grid>& share) {
    return Place<View>::of_batch(share.batch) + Lines<View>(share.line)[0] + Elements<View>(share.run)[0];
}

KERNEL transform(const Arguments arguments) {
    const Share<Grid> share;
    if (share.is_idle()) return;
    auto square = transformed<Matrix>(read_square<Matrix::COLUMNS>(arguments.source, corner<Source>(share)));
    if (HAS_BIAS) add_bias(square, arguments.bias, corner<Bias>(share));
    write_square(arguments.target, corner<Target>(share), square);
}
