// What the weight gradient's kernels share. A block has one block of taps, and its workers keep their
// accumulators over all their tiles. These are added in a fixed order, here and then in finish.cu, so the
// result is the same on every run.
//
//   SUMS            the floats that one split writes: the weights' gradients in order, then the bias's
//   SHARED_FLOATS   the room in which a block adds up its workers' accumulators

struct TapBlock {
    int ky = blockIdx.x / CHANNEL_BLOCKS / X::TAP_BLOCKS % Y::TAP_BLOCKS * Y::TAP_BLOCK,
        kx = blockIdx.x / CHANNEL_BLOCKS % X::TAP_BLOCKS * X::TAP_BLOCK;

    static constexpr int COUNT = Y::TAP_BLOCK * X::TAP_BLOCK;

    // Where the weight of its i-th tap lies, or -1 if there is none. The last block may hang over the filter.
    INLINE int weight(unsigned target, unsigned source, int i) const {
        const int y = ky + i / X::TAP_BLOCK, x = kx + i % X::TAP_BLOCK;
        return y < Y::TAPS && x < X::TAPS ? weight_index(target, source, y * X::TAPS + x) : -1;
    }
};

INLINE unsigned block_split() { return blockIdx.x / CHANNEL_BLOCKS / (Y::TAP_BLOCKS * X::TAP_BLOCKS); }

// Adds up the threads that differ only in their tiles, as many accumulators at a time as fit.
// `index_of(worker, lane, i)` says which of the SUMS a thread's accumulator i is, or gives -1 for none.
template <int COUNT, class IndexOf>
INLINE void write_block_sums(float* partial_sums, const float (&accumulators)[COUNT], IndexOf index_of) {
    constexpr int PITCH = THREADS + 1, BATCH = lesser(COUNT, SHARED_FLOATS / PITCH);
    constexpr unsigned TOTALS = CHANNEL_WORKERS * WORKER_THREADS * BATCH;
    // Where there are fewer totals than threads, several lanes share each.
    constexpr unsigned SHARERS = power_of_two_within(lesser(lesser(WARP, TILE_WORKERS), THREADS / TOTALS));
    float* const shared = shared_memory<float>();
    UNROLL for (int first = 0; first < COUNT; first += BATCH) {
        UNROLL for (int i = 0; i < lesser(BATCH, COUNT - first); i++)
            shared[i * PITCH + threadIdx.x] = accumulators[first + i];
        __syncthreads();
#pragma unroll 1
        for (unsigned task = threadIdx.x; task < round_up(TOTALS * SHARERS, WARP); task += THREADS) {
            const unsigned total = task / SHARERS, i = total % BATCH, lane = total / BATCH % WORKER_THREADS;
            Worker worker = {total / BATCH / WORKER_THREADS, task % SHARERS};
            const bool exists = total < TOTALS && first + i < COUNT;
            float sum = 0.0f;
            for (; exists && worker.tile_lane < TILE_WORKERS; worker.tile_lane += SHARERS)
                sum += shared[i * PITCH + worker.first_thread() + lane];
            UNROLL for (unsigned apart = 1; apart < SHARERS; apart *= 2)
                sum += shuffle_xor(sum, apart);
            const int index = exists && task % SHARERS == 0 ? index_of(worker, lane, first + i) : -1;
            if (index >= 0) partial_sums[Offset(block_split()) * SUMS + index] = sum;
        }
        __syncthreads();
    }
}
