// Activations in either layout, and the runs of pixels in which a thread reads and writes them.
//
//   Value, IS_NHWC   the activations' type and layout

// The values in a 32-bit register, and in the widest load.
constexpr int PER_WORD = 4 / sizeof(Value), PER_VECTOR = 16 / sizeof(Value);

template <int C, int H, int W> struct Tensor {
    static constexpr Offset CHANNEL = IS_NHWC ? 1 : Offset(H) * W, COLUMN = IS_NHWC ? C : 1, ROW = COLUMN * W;

    static INLINE Offset at(Offset image, int channel, int y, int x) {
        return image * C * H * W + channel * CHANNEL + y * ROW + x * COLUMN;
    }
};

// One register of an MMA operand, from the bits of its PER_WORD values.
template <class Bits> INLINE unsigned word_of(Bits bits) {
    return PER_WORD == 1 ? bits(0) : bits(0) | bits(1) << 16;
}

// DEPTH consecutive channels of LENGTH pixels in a row, which lie STEP apart. One instruction moves VECTOR
// values: channels in NHWC, and pixels in NCHW. `is_inside(channel, x)` is asked of each vector's first
// value.
template <class In, int DEPTH, int LENGTH, int VECTOR, int STEP = 1, class T = Value> struct Run {
    static constexpr int DEEP = IS_NHWC ? VECTOR : 1, WIDE = IS_NHWC ? 1 : VECTOR;
    static_assert(DEPTH % DEEP == 0 && LENGTH % WIDE == 0 && (WIDE == 1 || STEP == 1), "whole vectors");
    Packed<T, VECTOR> vectors[DEPTH / DEEP][LENGTH / WIDE] = {};

    // Rounds value(channel, x) to the stored type.
    template <class Values> static INLINE Run of(Values value) {
        Run run;
        for_each_vector([&](int channel, int x) {
            float values[VECTOR];
            UNROLL for (int i = 0; i < VECTOR; i++)
                values[i] = value(channel + i % DEEP, x + i % WIDE);
            run.vectors[channel / DEEP][x / WIDE] = Packed<T, VECTOR>::of(values);
        });
        return run;
    }

    // What lies outside stays zero.
    template <class Inside> INLINE void read(const T* first, Inside is_inside) {
        for_each_vector([&](int channel, int x) {
            if (is_inside(channel, x)) vectors[channel / DEEP][x / WIDE].read(first + offset(channel, x));
        });
    }

    template <class Inside> INLINE void write(T* first, Inside is_inside) const {
        for_each_vector([&](int channel, int x) {
            if (is_inside(channel, x))
                vectors[channel / DEEP][x / WIDE].write_global(first + offset(channel, x));
        });
    }

    INLINE float at(int channel, int x) const {
        return vectors[channel / DEEP][x / WIDE][channel % DEEP + x % WIDE];
    }
    INLINE unsigned bits(int channel, int x) const {
        return vectors[channel / DEEP][x / WIDE].bits(channel % DEEP + x % WIDE);
    }

  private:
    static INLINE Offset offset(int channel, int x) { return channel * In::CHANNEL + x * STEP * In::COLUMN; }

    template <class Visit> static INLINE void for_each_vector(Visit visit) {
        UNROLL for (int channel = 0; channel < DEPTH; channel += DEEP)
            UNROLL for (int x = 0; x < LENGTH; x += WIDE)
                visit(channel, x);
    }
};
