// A depthwise filter's gradient as matrix products. An MMA gives the dot product of each of 16 input rows
// with each of 8 rows of the gradient, for one sideways shift of the input. Rows that are the same distance
// apart belong to the same tap, so a tap's gradient is the sum along a diagonal, and nine diagonals are
// whole.
//
//                       8 rows of the gradient
//                      +-----------+
//                      | 0 . . .   |
//        16 input rows | 1 0 . .   |     one such matrix for each shift
//                      | 2 1 0 .   |
//
// The plan supplies:
//   SCRATCH_AT   where a warp has room for its matrices, in bytes
#include <ptx/mma.cuh>

// With HAS_ONES, a last matrix has ones for its input, and so sums the gradient itself.
template <int SHIFTS, bool HAS_ONES> struct RowProducts {
    float accumulators[SHIFTS + HAS_ONES][4] = {};

    // Accumulates over a warp's planes. The gradient's pixel (y, x) is multiplied with the input's rows from
    // y / 8 * 8 + top on, at column x + left + shift(matrix, x % 2). All shifts are from 0 to REACH.
    template <class In, class Grad, int REACH, class Shift>
    INLINE void accumulate(int top, int left, Shift shift) {
        // A piece is 8 rows of one vector. A lane has one row of two pieces, which are the halves of its K.
        constexpr unsigned ACROSS = ceil_div(Grad::region_columns, PER_VECTOR),
                           PIECES_IN_A_ROW = SLOTS * ACROSS;
        constexpr unsigned PIECES = ceil_div(Grad::region_rows, 8) * PIECES_IN_A_ROW;
        constexpr int VECTORS = ceil_div(PER_VECTOR + REACH, PER_VECTOR);
        const float ones[2] = {1.0f, 1.0f};
        const unsigned one = Packed<Value, PER_WORD>::of(ones).words.at[0];
#pragma unroll 1
        for (unsigned first = 0; first < PIECES; first += 8) {
            Packed<Value, PER_VECTOR> grads[2], inputs[4][VECTORS];
            UNROLL for (int side = 0; side < 2; side++) {
                const unsigned piece = first + threadIdx.x % 4 * 2 + side;
                const int slot = piece < PIECES ? piece / ACROSS % SLOTS : SLOTS;
                const int y = piece / PIECES_IN_A_ROW * 8 + threadIdx.x % WARP / 4,
                          x = piece % ACROSS * PER_VECTOR;
                grads[side] = Grad(slot, y, x).template read<PER_VECTOR>(0);
                const In window(slot, y + top, x + left);
                UNROLL for (int i = 0; i < 2 * VECTORS; i++)
                    inputs[2 * side + i % 2][i / 2] =
                        window.template read<PER_VECTOR>(i % 2 * 8, i / 2 * PER_VECTOR);
            }
            UNROLL for (int word = 0; word < 4; word++) {
                const unsigned b[2] = {grads[0].words.at[word], grads[1].words.at[word]};
                UNROLL for (int matrix = 0; matrix < SHIFTS + HAS_ONES; matrix++) {
                    unsigned a[4];
                    UNROLL for (int i = 0; i < 4; i++) {
                        a[i] = matrix == SHIFTS ? one : word_of([&](int half) {
                            const int x = word * PER_WORD + half + shift(matrix, half);
                            return inputs[i][x / PER_VECTOR].bits(x % PER_VECTOR);
                        });
                    }
                    mma_sync_m16n8<Value>(accumulators[matrix], a, b);
                }
            }
        }
    }

    // Puts the matrices in shared memory, where any lane can add up any diagonal. They may take the place of
    // the planes that were just read.
    INLINE void publish() const {
        __syncwarp();
        float* const own = entry(0, threadIdx.x % WARP / 4, threadIdx.x % 4 * 2);
        UNROLL for (int i = 0; i < (SHIFTS + HAS_ONES) * 4; i++)
            own[i / 4 * MATRIX_PITCH + i % 2 * COLUMN_PITCH + i % 4 / 2 * 8] = accumulators[i / 4][i % 4];
        __syncwarp();
    }

    // The sum over the gradient's rows n of their product with input row `distance + (n ^ swap)`.
    static INLINE float diagonal(int matrix, int distance, int swap = 0) {
        const float* const first = entry(matrix, distance, 0);
        float sum = 0.0f;
        UNROLL for (int n = 0; n < 8; n++)
            sum += first[n * COLUMN_PITCH + (n ^ swap)];
        return sum;
    }

  private:
    // These spread a fragment's lanes, and the diagonals, over the banks.
    static constexpr int COLUMN_PITCH = 20, MATRIX_PITCH = 8 * COLUMN_PITCH + 5;

    static INLINE float* entry(int matrix, int input_row, int grad_row) {
        return reinterpret_cast<float*>(channel_memory(warp_in_block()) + SCRATCH_AT) +
               (matrix * MATRIX_PITCH + grad_row * COLUMN_PITCH + input_row);
    }
};
