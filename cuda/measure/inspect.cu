// Counts a tensor's infinities and NaNs, sums its bits, and gathers the values at `positions`, so that only
// those are copied to the host. Both are grid-stride loops.
//
//   Value   the tensor's type

struct Totals {
    unsigned long long not_finite, first_not_finite, checksum;
};

struct Arguments {
    const Value* values;
    Offset count;
    const Offset* positions;
    Offset position_count;
    float* picked;
    Totals* totals;  // Starts as zero, but for the first position, which starts as the largest number.
};

KERNEL inspect(const Arguments arguments) {
    constexpr unsigned EXPONENT = 0x7f800000;
    const Offset threads = Offset(gridDim.x) * blockDim.x;
    unsigned long long not_finite = 0, checksum = 0;
    for (Offset i = grid_thread(); i < arguments.count; i += threads) {
        const unsigned bits = __float_as_uint(widen(arguments.values[i]));
        checksum += bits * (2ull * i + 1);
        if ((bits & EXPONENT) == EXPONENT && not_finite++ == 0) atomicMin(&arguments.totals->first_not_finite, i);
    }
    if (not_finite > 0) atomicAdd(&arguments.totals->not_finite, not_finite);
    for (int distance = 1; distance < WARP; distance *= 2)
        checksum += shuffle_xor(checksum, distance);
    if (threadIdx.x % WARP == 0) atomicAdd(&arguments.totals->checksum, checksum);

    for (Offset i = grid_thread(); i < arguments.position_count; i += threads)
        arguments.picked[i] = widen(arguments.values[arguments.positions[i]]);
}
