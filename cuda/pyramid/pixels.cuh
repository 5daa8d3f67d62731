// A 4x4 patch of a HEIGHT x WIDTH plane in one thread's registers, which is enough for two Haar levels.
//
//   IS_NHWC, CHANNELS   the tensors' layout and channels

// The distance between the pixels of a row.
constexpr Offset PIXEL_STEP = IS_NHWC ? CHANNELS : 1;

// One plane of a tensor. In NHWC it lies among the other channels of its image.
struct PlaneIndex {
    Offset outer;
    int inner;

    INLINE PlaneIndex(Offset image, int channel)
        : outer(IS_NHWC ? image : image * CHANNELS + channel), inner(IS_NHWC ? channel : 0) {}

    // Where a pixel lies if the planes are H x W.
    template <int H, int W> INLINE Offset offset(int y, int x) const {
        return (outer * H * W + Offset(y) * W + x) * PIXEL_STEP + inner;
    }
};

// With SPREAD above 1, the tensor has only every SPREAD-th row or column of the plane, and the rest are zero.
// That is the adjoint of a stride.
template <class T, int SPREAD_Y, int SPREAD_X> struct Pixels {
    static constexpr int VECTOR = SPREAD_X == 1 && !IS_NHWC ? widest_divisor(WIDTH, 4) : 1;
    Packed<T, VECTOR> vectors[4][4 / VECTOR];

    // Starts the reads. Pixels outside the plane are zero.
    INLINE void fetch(const T* tensor, PlaneIndex plane, int top, int left, bool exists) {
        constexpr int TENSOR_HEIGHT = ceil_div(HEIGHT, SPREAD_Y), TENSOR_WIDTH = ceil_div(WIDTH, SPREAD_X);
        const Offset corner = plane.offset<HEIGHT, WIDTH>(top, left);
        UNROLL for (int row = 0; row < 4; row++) {
            UNROLL for (int column = 0; column < 4; column += VECTOR) {
                const unsigned y = top + row, x = left + column;
                const Offset offset =
                    SPREAD_Y == 1 && SPREAD_X == 1
                        ? corner + (row * WIDTH + column) * PIXEL_STEP
                        : plane.offset<TENSOR_HEIGHT, TENSOR_WIDTH>(y / SPREAD_Y, x / SPREAD_X);
                auto& vector = vectors[row][column / VECTOR];
                vector = {};
                if (exists && y < HEIGHT && x < WIDTH && y % SPREAD_Y == 0 && x % SPREAD_X == 0)
                    vector.read(tensor + offset);
            }
        }
    }

    INLINE float at(int row, int column) const { return vectors[row][column / VECTOR][column % VECTOR]; }
};
