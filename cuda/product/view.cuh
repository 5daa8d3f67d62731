// The device's side of `View` in src/algorithms/product/view.rs: batches of matrices whose entries lie
// anywhere in a five-dimensional array. Each index is a number in mixed radix, and each of its digits
// steps along one dimension. An entry outside the array reads as zero, and is not written.
#pragma once

constexpr int DIMENSIONS = 5, Y = 3, X = 4;

// A position in a view's array, or a distance there. The compiler drops whatever is never checked.
template <class View> struct Place {
    using Distance = Either<View::IS_LARGE, Offset, int>;

    int at[DIMENSIONS] = {};
    // In memory, along the dimensions that are not spread.
    Distance offset = 0;
    // Whether each digit was in its range.
    bool is_valid = true;

    // Where the first entry of this matrix lies.
    static INLINE Place of_batch(unsigned batch) {
        Place place = of<typename View::Batches>(batch);
        UNROLL for (int dimension = 0; dimension < DIMENSIONS; dimension++)
            place = place.moved(dimension, View::ORIGIN[dimension]);
        return place;
    }

    // How far this value of one index is from its zero. Digits worth BELOW or more are known to be zero.
    template <class Digits, unsigned BELOW = ~0u> static INLINE Place of(unsigned index) {
        Place place;
        UNROLL for (int axis = 0; axis < Digits::AXES; axis++) {
            if (Digits::SPANS[axis] >= BELOW) continue;
            const unsigned digit = index / Digits::SPANS[axis];
            index %= Digits::SPANS[axis];
            place = place.moved(Digits::DIMENSIONS[axis], int(digit) * Digits::STEPS[axis]);
            if (Digits::IS_PADDED[axis]) place.is_valid &= digit < Digits::SIZES[axis];
        }
        return place;
    }

    INLINE Place moved(int dimension, int by) const {
        Place place = *this;
        place.at[dimension] += by;
        if (View::SPREADS[dimension] == 1) place.offset += Distance(by) * Distance(View::STRIDES[dimension]);
        return place;
    }

    INLINE Place operator+(Place other) const {
        UNROLL for (int dimension = 0; dimension < DIMENSIONS; dimension++)
            other.at[dimension] += at[dimension];
        other.offset += offset;
        other.is_valid &= is_valid;
        return other;
    }

    INLINE bool is_inside() const {
        bool is_inside = is_valid;
        UNROLL for (int dimension = 0; dimension < DIMENSIONS; dimension++) {
            const unsigned along = at[dimension];
            if (View::IS_CHECKED[dimension])
                is_inside &= along < View::EXTENTS[dimension] && along % View::SPREADS[dimension] == 0;
        }
        return is_inside;
    }

    INLINE Distance position() const {
        Distance position = offset;
        UNROLL for (int dimension = 0; dimension < DIMENSIONS; dimension++) {
            if (View::SPREADS[dimension] > 1)
                position +=
                    Distance(unsigned(at[dimension]) / View::SPREADS[dimension]) * View::STRIDES[dimension];
        }
        return position;
    }
};

// One tile's stretch of an index.
template <class View, class Digits> struct Stretch {
    unsigned first;
    Place<View> start;

    INLINE explicit Stretch(unsigned tile)
        : first(tile * Digits::TILE), start(Place<View>::template of<Digits>(first)) {}

    // With the start taken from a table, which has its coordinates and its offset for each tile.
    INLINE Stretch(unsigned tile, const int* table) : first(tile * Digits::TILE) {
        table += tile * (DIMENSIONS + 1);
        UNROLL for (int dimension = 0; dimension < DIMENSIONS; dimension++)
            start.at[dimension] = table[dimension];
        start.offset = table[DIMENSIONS];
    }

    INLINE Place<View> operator[](unsigned i) const {
        if constexpr (!Digits::IS_SEPARABLE) return Place<View>::template of<Digits>(first + i);
        // The distance within the tile is the same in every tile, so it is worked out once.
        Place<View> place = start + Place<View>::template of<Digits, Digits::TILE>(i);
        if (Digits::IS_PADDED[0]) place.is_valid &= first + i < unsigned(Digits::SIZES[0]) * Digits::SPANS[0];
        return place;
    }
};

template <class View> using Lines = Stretch<View, typename View::Lines>;
template <class View> using Elements = Stretch<View, typename View::Elements>;

// COUNT entries of a line from `first` on, read as many at a time as lie together.
template <int COUNT, class View, class T>
INLINE Packed<T, COUNT> read_run(const T* array, Place<View> line, const Elements<View>& elements,
                                 unsigned first) {
    constexpr int WIDTH = lesser(COUNT, View::WIDTH);
    Packed<T, COUNT> run = {};
    UNROLL for (int i = 0; i < COUNT; i += WIDTH) {
        const Place<View> place = line + elements[first + i];
        Packed<T, WIDTH> part = {};
        if (place.is_inside()) part.read(array + place.position());
        run.insert(i, part);
    }
    return run;
}

template <int COUNT, class View, class T>
INLINE void write_run(T* array, Place<View> line, const Elements<View>& elements, unsigned first,
                      const Packed<T, COUNT>& run) {
    constexpr int WIDTH = lesser(COUNT, View::WIDTH);
    UNROLL for (int i = 0; i < COUNT; i += WIDTH) {
        const Place<View> place = line + elements[first + i];
        if (place.is_inside()) run.template part<WIDTH>(i).write(array + place.position());
    }
}

// A flat grid's share of a batch of matrices. Threads go down strips of STRIP runs, so that one number
// chooses between neighbours along a line, neighbours across lines, and a little of both.
template <class Grid> struct Share {
    unsigned batch, line, run;

    // A block takes ROUNDS shares for each of its threads.
    INLINE explicit Share(int round = 0) {
        constexpr int STRIPS = ceil_div(Grid::RUNS, Grid::STRIP);
        using Thread = Counter<Offset(Grid::BATCHES) * STRIPS * Grid::LINES * Grid::STRIP + 4096>;
        const Thread thread = (Thread(blockIdx.x) * Grid::ROUNDS + round) * blockDim.x + threadIdx.x;
        const Thread strip = thread / Grid::STRIP / Grid::LINES;
        batch = strip / STRIPS;
        line = thread / Grid::STRIP % Grid::LINES;
        run = strip % STRIPS * Grid::STRIP + thread % Grid::STRIP;
    }

    INLINE bool is_idle() const { return batch >= Grid::BATCHES || run >= Grid::RUNS; }
};
