// The layer's parameters, or their gradients. Level 0 is the base convolution.

constexpr int TAPS = K * K;

// A missing bias or scale is null. A level's filter for band s of channel c has the index 4c + s.
template <class T> struct Filters {
    T *weight, *bias, *scale;
};

template <class T> struct FilterSet {
    Filters<T> levels[LEVELS + 1];

    // Indexing by a variable would copy the kernel's parameters to local memory.
    INLINE Filters<T> of(int level) const {
        Filters<T> chosen = levels[0];
        UNROLL for (int other = 1; other <= LEVELS; other++)
            if (other == level) chosen = levels[other];
        return chosen;
    }
};

// Undoes the growth of an analysis and a synthesis that leave out their halves.
INLINE float level_factor(int level) { return 1.0f / float(1 << 2 * level); }

// A filter's sums over one block, as `correlate` leaves them: one for each tap, then the sum of dy.
constexpr int SUMS = TAPS + 1;
constexpr int CHANNEL_FILTERS = HAS_BASE + 4 * LEVELS;
