// The copies between a tensor and its planes in shared memory. In mixed precision a tensor is of floats,
// which are rounded to Value on the way in.
//
// The plan supplies:
//   SPLITS            the blocks that share the regions of the same channels
//   RESIDENT_SPLITS   how many of them run at once
//   HAS_CP_ASYNC      whether the card has that instruction
#include <ptx/cp_async.cuh>

// A pixel of one of the block's channels, counted from the corner of region `first + further`.
template <class P> struct TensorPlace {
    using Whole = Tensor<CHANNELS, ceil_div(P::height, P::stride_y), ceil_div(P::width, P::stride_x)>;
    unsigned region;
    int further, channel, y, x;

    INLINE TensorPlace(unsigned first, int further, int channel, int y, int x)
        : region(first + further), further(further), channel(first_channel() + channel),
          y(region % REGIONS / REGIONS_X * P::region_rows + y),
          x(region % REGIONS_X * P::region_columns + x) {}

    INLINE bool is_inside(int down, int across) const {
        const unsigned row = y + down, column = x + across;
        return (CHANNELS % BLOCK_CHANNELS == 0 || channel < CHANNELS) &&
               (ALL_REGIONS % SLOTS == 0 || region < ALL_REGIONS) &&
               ((REGIONS_Y == 1 && P::rows <= P::height) || row < P::height) && column < P::width &&
               row % P::stride_y == 0 && column % P::stride_x == 0;
    }

    INLINE Offset offset(int down, int across) const {
        if constexpr (P::stride_y > 1 || P::stride_x > 1)
            return Whole::at(region / REGIONS, channel, (y + down) / P::stride_y, (x + across) / P::stride_x);
        // The constant part is kept apart, so that it becomes part of the instruction.
        const int images = REGIONS == 1 ? further : 0;
        return Whole::at(region / REGIONS - images, channel, y, x) + Whole::at(images, 0, down, across);
    }
};

// One vector's places in shared memory and in the tensor, and whether it has them.
struct Transfer {
    Value* place;
    Offset offset;
    bool exists, is_inside;
    // Where squares are transposed, the row that this lane gives to ldmatrix in order to store the vector.
    const Value* matrix_row = nullptr;
};

#include "banded/box_copy.cuh"
#include "banded/square_copy.cuh"

template <class P, int COLUMNS = P::columns>
using Copy = Either<IS_TRANSPOSED, SquareCopy<P, COLUMNS>, BoxCopy<P, COLUMNS>>;

// Waits until the planes that a warp works on, or that it copies, are complete.
INLINE void sync_planes() { IS_NHWC ? __syncthreads() : __syncwarp(); }

INLINE unsigned first_filling() { return block_split() * SLOTS; }

// Calls body(first region) for each time that the block fills its slots.
template <class Body> INLINE void for_each_filling(Body body) {
    if constexpr (SPLITS * SLOTS >= ALL_REGIONS) return body(first_filling());
#pragma unroll 1
    for (unsigned first = first_filling(); first < ALL_REGIONS; first += SPLITS * SLOTS)
        body(first);
}

// Floats are rounded in registers. The compiler would wait for each vector before it asks for the next, so
// they pass through a queue that keeps several loads in flight. A longer queue would spill registers.
template <class P> INLINE void load_and_round(const float* tensor, unsigned first_region) {
    constexpr int VECTOR = Copy<P>::VECTOR, IN_FLIGHT = VECTOR == 8 ? 5 : 8;
    struct Pending {
        Value* place;
        bool exists;
        float values[VECTOR];
    } queue[IN_FLIGHT] = {};
    const auto finish_oldest = [&] {
        if (queue[0].exists) Packed<Value, VECTOR>::of(queue[0].values).write(queue[0].place);
        UNROLL for (int i = 1; i < IN_FLIGHT; i++)
            queue[i - 1] = queue[i];
    };
    Copy<P>().for_each_vector(first_region, [&](Transfer it) {
        finish_oldest();
        Pending& newest = queue[IN_FLIGHT - 1] = {it.place, it.exists, {}};
        if (it.is_inside) load<VECTOR, lesser(VECTOR, 4)>(newest.values, tensor + it.offset);
    });
    UNROLL for (int i = 0; i < IN_FLIGHT; i++)
        finish_oldest();
}

// Starts to fill the slots with the regions from `first_region` on, and their margins. Outside the tensor are
// zeros.
template <class P, class T> INLINE void start_loading(const T* tensor, unsigned first_region) {
    constexpr int VECTOR = Copy<P>::VECTOR, BYTES = VECTOR * sizeof(Value);
    if constexpr (!IS_SAME<T, Value>) {
        load_and_round<P>(tensor, first_region);
    } else {
        Copy<P>().for_each_vector(first_region, [&](Transfer it) {
            if constexpr (HAS_CP_ASYNC && BYTES >= 4) {
                if (it.exists) cp_async<BYTES>(it.place, tensor + it.offset, it.is_inside);
            } else {
                Packed<Value, VECTOR> vector = {};
                if (it.is_inside) vector.read(tensor + it.offset);
                if (it.exists) vector.write(it.place);
            }
        });
    }
}

// Waits until the planes whose loads were started can be read.
template <class... Planes> INLINE void finish_loading() {
    if constexpr (HAS_CP_ASYNC) {
        cp_async_commit_group();
        cp_async_wait_group<0>();
    }
    if constexpr (IS_TRANSPOSED) (Copy<Planes>().transpose(), ...);
    sync_planes();
}

// An NHWC block has its SM almost to itself, so nothing hides its wait for DRAM. While it computes, it and
// the blocks with the other channels therefore bring into L2 the rows that the SMs will load next.
template <class P, class T> INLINE void prefetch_next(const T* tensor, unsigned first_region) {
    constexpr bool IS_WANTED =
        IS_NHWC && RESIDENT_SPLITS > 0 && CHANNELS % PER_VECTOR == 0 && P::stride_y * P::stride_x == 1;
    // The lanes of a warp ask one after another, so the rows are dealt out to the warps first.
    const unsigned turn = thread_index() % WARP * BLOCK_CHANNELS + warp_in_block();
    for (unsigned i = turn * CHANNEL_BLOCKS + blockIdx.x % CHANNEL_BLOCKS; IS_WANTED && i < SLOTS * P::rows;
         i += THREADS * CHANNEL_BLOCKS) {
        const unsigned region = first_region + RESIDENT_SPLITS * SLOTS + i / P::rows;
        const unsigned y = region % REGIONS / REGIONS_X * P::region_rows + i % P::rows - P::top;
        const int x = region % REGIONS_X * P::region_columns - P::left, first = greater(x, 0),
                  end = lesser(x + P::columns, P::width);
        if (region < ALL_REGIONS && y < P::height && first < end)
            cp_async_bulk_prefetch(
                tensor + Tensor<CHANNELS, P::height, P::width>::at(region / REGIONS, 0, y, first),
                (end - first) * CHANNELS * sizeof(T));
    }
}

template <class T, int COUNT> INLINE void write_as(T* target, const Packed<Value, COUNT>& vector) {
    if constexpr (IS_SAME<T, Value>) {
        vector.write_global(target);
    } else {
        constexpr int PART = lesser(COUNT, 4);
        float values[COUNT];
        UNROLL for (int i = 0; i < COUNT; i++)
            values[i] = vector[i];
        UNROLL for (int first = 0; first < COUNT; first += PART)
            Packed<T, PART>::of(values + first).write_global(target + first);
    }
}

// Stores the regions once every warp has finished them.
template <class P, class T> INLINE void store_planes(T* tensor, unsigned first_region) {
    static_assert(P::top == 0 && P::left == 0, "results have no margin");
    using Region = Copy<P, P::region_columns>;
    sync_planes();
    Region().for_each_vector(first_region, [&](Transfer it) {
        Packed<Value, Region::VECTOR> vector = {};
        if constexpr (IS_TRANSPOSED)
            ldmatrix_x4<true>(vector.words.at, it.matrix_row);
        else if (it.exists)
            vector.read(it.place);
        if (it.is_inside) write_as(tensor + it.offset, vector);
    });
}

// Calls load(first region) for the block's filling after this one, if it has one, once the slots are free.
template <class Load> INLINE void refill(unsigned first_region, Load load) {
    if (SPLITS * SLOTS >= ALL_REGIONS || first_region + SPLITS * SLOTS >= ALL_REGIONS) return;
    sync_planes();
    load(first_region + SPLITS * SLOTS);
}
