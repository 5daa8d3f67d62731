// Writing a target of PLANES x PIXELS values in vectors of RUN. A thread starts the reads of all its
// ROUNDS before it writes any.

static_assert(PIXELS % RUN == 0, "a run lies within one plane");
using Position = Counter<Offset(PLANES) * PIXELS>;

// compute(values, plane, pixel) gives the run that starts there.
template <class Compute> INLINE void write_runs(Value* target, Compute compute) {
    constexpr Position PLANE_RUNS = PIXELS / RUN, RUNS = PLANES * PLANE_RUNS;
    const Position first = Position(blockIdx.x) * blockDim.x * ROUNDS + threadIdx.x;
    float values[ROUNDS][RUN];
    UNROLL for (int round = 0; round < ROUNDS; round++) {
        const Position run = first + round * blockDim.x, safe_run = run < RUNS ? run : 0;
        compute(values[round], safe_run / PLANE_RUNS, safe_run % PLANE_RUNS * RUN);
    }
    UNROLL for (int round = 0; round < ROUNDS; round++) {
        const Position run = first + round * blockDim.x;
        if (run < RUNS) store<RUN>(target + Offset(run) * RUN, values[round]);
    }
}
