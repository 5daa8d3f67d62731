// Runs CUDA kernels on the CPU, one fiber a thread and one block at a time. Each buffer, and a block's
// shared memory, is an allocation of its exact size, so AddressSanitizer sees every overrun.
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>
#include <vector>

#define __forceinline__ inline
#define __launch_bounds__(...)

struct Dimension {
    unsigned x;
};
inline Dimension threadIdx, blockIdx, blockDim, gridDim;

inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }

namespace shim {

constexpr size_t STACK_BYTES = 64 << 10;

enum class Wait { WARP, BLOCK, ENDED };

struct Fiber {
    ucontext_t context;
    Wait wait;
    float offered;
};

inline void* shared;
inline ucontext_t scheduler;
inline Fiber fibers[1024];
alignas(64) inline char stacks[1024][STACK_BYTES];
inline void (*kernel)(void* const*);
inline void* const* pointers;

[[noreturn]] inline void fail(const char* cause) {
    std::fprintf(stderr, "%s\n", cause);
    std::exit(1);
}

inline void* allocate_poisoned(size_t bytes) {
    void* memory;
    if (posix_memalign(&memory, 256, bytes)) fail("out of memory");
    return std::memset(memory, 0xff, bytes);
}

inline void run_thread() {
    kernel(pointers);
    fibers[threadIdx.x].wait = Wait::ENDED;
}

inline void wait_for(Wait wait) {
    fibers[threadIdx.x].wait = wait;
    swapcontext(&fibers[threadIdx.x].context, &scheduler);
}

// Runs each member alone until it waits, and returns what for. Odd blocks go backwards, so that a
// missing barrier shows whichever way the data flows.
template <class Run> Wait run_each(unsigned members, Run run) {
    Wait first;
    for (unsigned i = 0; i < members; i++) {
        const Wait wait = run(blockIdx.x % 2 ? members - 1 - i : i);
        if (i == 0) first = wait;
        if (wait != first) fail("threads diverge at a barrier");
    }
    return first;
}

inline Wait run_warp(unsigned warp) {
    auto run_lane = [&](unsigned lane) {
        threadIdx.x = 32 * warp + lane;
        swapcontext(&scheduler, &fibers[threadIdx.x].context);
        return fibers[threadIdx.x].wait;
    };
    for (;;)
        if (const Wait wait = run_each(32, run_lane); wait != Wait::WARP) return wait;
}

inline void run_block(unsigned threads) {
    for (unsigned i = 0; i < threads; i++) {
        getcontext(&fibers[i].context);
        fibers[i].context.uc_stack = {stacks[i], 0, STACK_BYTES};
        fibers[i].context.uc_link = &scheduler;
        makecontext(&fibers[i].context, run_thread, 0);
    }
    if (threads % 32) fail("a block is not of whole warps");
    while (run_each(threads / 32, run_warp) != Wait::ENDED) {
    }
}

template <class Arguments, void (*KERNEL)(Arguments)>
void launch(unsigned blocks, unsigned threads, size_t shared_bytes, const std::vector<void*>& arguments) {
    if (sizeof(Arguments) != arguments.size() * sizeof(void*))
        fail("the plan's arguments are not the kernel's");
    kernel = [](void* const* pointers) { KERNEL(*reinterpret_cast<const Arguments*>(pointers)); };
    pointers = arguments.data();
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        shared = allocate_poisoned(shared_bytes);
        run_block(threads);
        std::free(shared);
    }
}

// The buffers come from standard input, and go to standard output when the steps are done.
template <class Steps> int main(const std::vector<size_t>& sizes, Steps steps) {
    std::vector<void*> buffers;
    for (const size_t bytes : sizes) {
        buffers.push_back(allocate_poisoned(bytes));
        if (std::fread(buffers.back(), 1, bytes, stdin) != bytes) fail("the input is short");
    }
    steps(buffers);
    for (size_t i = 0; i < sizes.size(); i++) {
        std::fwrite(buffers[i], 1, sizes[i], stdout);
        std::free(buffers[i]);
    }
    return 0;
}

} // namespace shim

inline void __syncthreads() { shim::wait_for(shim::Wait::BLOCK); }
inline void __syncwarp() { shim::wait_for(shim::Wait::WARP); }
