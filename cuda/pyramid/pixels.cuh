// A 4x4 patch of a HEIGHT x WIDTH plane, held in registers: two Haar levels need no other thread.

// With SPREAD above one, the tensor holds only every SPREAD-th row or column and the rest are zero.
template <class T, int SPREAD_Y, int SPREAD_X> struct Pixels {
    static constexpr int RUN = SPREAD_X == 1 ? widest_divisor(WIDTH, 4) : 1;
    Packed<T, RUN> runs[4][4 / RUN];

    // Starts the reads. Pixels outside the plane are zero.
    INLINE void fetch(const T* tensor, Offset plane, int top, int left, bool exists) {
        constexpr int TENSOR_HEIGHT = ceil_div(HEIGHT, SPREAD_Y), TENSOR_WIDTH = ceil_div(WIDTH, SPREAD_X);
        const Offset first = plane * TENSOR_HEIGHT * TENSOR_WIDTH;
        const Offset corner = first + Offset(top) * WIDTH + left;
        UNROLL for (int row = 0; row < 4; row++) {
            UNROLL for (int column = 0; column < 4; column += RUN) {
                const unsigned y = top + row, x = left + column;
                const Offset offset = SPREAD_Y == 1 && SPREAD_X == 1
                                          ? corner + row * WIDTH + column
                                          : first + Offset(y / SPREAD_Y) * TENSOR_WIDTH + x / SPREAD_X;
                auto& run = runs[row][column / RUN];
                run = {};
                if (exists && y < HEIGHT && x < WIDTH && y % SPREAD_Y == 0 && x % SPREAD_X == 0)
                    run.read(tensor + offset);
            }
        }
    }

    INLINE float at(int row, int column) const { return runs[row][column / RUN][column % RUN]; }
};
