// How a row or a column is extended past its ends: the modes of PyWavelets.

enum Mode { ZERO, CONSTANT, SYMMETRIC, REFLECT, PERIODIC, SMOOTH, ANTISYMMETRIC, ANTIREFLECT, PERIODIZATION };

// The value at any position is a weighted sum of TERMS samples: several where a mode extrapolates.
constexpr int TERMS = MODE == ANTIREFLECT ? 3 : MODE == SMOOTH ? 2 : 1;
struct Terms {
    int index[3];
    float weight[3];
};

// `read` gives the sample of an index.
template <class Read> INLINE float sum_of(const Terms& terms, Read read) {
    float sum = terms.weight[0] * read(terms.index[0]);
    UNROLL for (int term = 1; term < TERMS; term++)
        if (terms.weight[term] != 0) sum += terms.weight[term] * read(terms.index[term]);
    return sum;
}

template <int COUNT> INLINE Terms extended(int position) {
    constexpr int LAST = COUNT - 1;
    constexpr bool REPEATS_EDGE = MODE == SYMMETRIC || MODE == ANTISYMMETRIC;
    constexpr int PERIOD = REPEATS_EDGE ? 2 * COUNT : greater(2 * LAST, 1);
    const int nearest = greater(0, lesser(position, LAST)), within = modulo(position, PERIOD);
    // The sample that mirrors give, and whether it is seen in an odd number of them.
    const bool is_flipped = within >= COUNT;
    const int mirrored = is_flipped ? PERIOD - within - REPEATS_EDGE : within;
    const float sign = is_flipped ? -1.0f : 1.0f;

    if constexpr (MODE == ZERO) {
        return {{nearest}, {float(position == nearest)}};
    } else if constexpr (MODE == CONSTANT) {
        return {{nearest}, {1.0f}};
    } else if constexpr (MODE == PERIODIC) {
        return {{modulo(position, COUNT)}, {1.0f}};
    } else if constexpr (MODE == PERIODIZATION) {
        // An odd side has its last value repeated first.
        return {{lesser(modulo(position, COUNT + COUNT % 2), LAST)}, {1.0f}};
    } else if constexpr (MODE == SYMMETRIC || MODE == REFLECT || MODE == ANTISYMMETRIC) {
        return {{mirrored}, {MODE == ANTISYMMETRIC ? sign : 1.0f}};
    } else if constexpr (COUNT == 1) {
        return {{0}, {1.0f}};
    } else if constexpr (MODE == SMOOTH) {
        const float distance = position < 0 ? -position : position - nearest;
        return {{nearest, position < 0 ? 1 : LAST - 1}, {1 + distance, -distance}};
    } else {
        // Each whole period adds twice the step from the first sample to the last.
        const int periods = (position - within) / PERIOD;
        return {{mirrored, 0, LAST}, {sign, -2.0f * periods, 2.0f * (periods + is_flipped)}};
    }
}
