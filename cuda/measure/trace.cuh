// Notes on which SM each block runs, and when it starts and ends. Only the separate build behind a run's timeline
// includes this, and has TRACE_BLOCK as its kernel's first statement. A persistent kernel has TRACE_WORK_TILE in its
// loop instead. It needs no other header, since users' kernels include none of ours.
//
// The harness supplies:
//   TRACE_RECORDS  the blocks, or the work tiles
#pragma once

struct TraceRecord {
    unsigned long long start_ns, end_ns, sm;
};

__device__ TraceRecord trace_records[TRACE_RECORDS];

// A block runs only if its number, counted from one, has one of these bits. By running the kernel once for each
// bit and seeing which outputs it writes, the harness learns which block writes which.
__constant__ unsigned trace_mask = ~0u;

// It times the scope that it lives in, until the last warp has left it.
struct TraceTimer {
    const unsigned index;

    static __forceinline__ unsigned long long now_ns() {
        unsigned long long time;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
    }

    __forceinline__ TraceTimer(unsigned index, bool notes_start) : index(index) {
        if (!notes_start) return;
        unsigned sm;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
        trace_records[index].start_ns = now_ns();
        trace_records[index].sm = sm;
    }

    __forceinline__ ~TraceTimer() {
        unsigned lower_lanes;
        asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
        // The clock only goes forward, so an earlier execution's record need not be cleared.
        if ((__activemask() & lower_lanes) == 0) atomicMax(&trace_records[index].end_ns, now_ns());
    }
};

#define TRACE_BLOCK                                                                                          \
    const unsigned trace_block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);             \
    if (((trace_block + 1) & trace_mask) == 0) return;                                                       \
    const TraceTimer trace_timer(trace_block, (threadIdx.x | threadIdx.y | threadIdx.z) == 0)

#define TRACE_WORK_TILE(position, first_thread)                                                              \
    if (((position + 1) & trace_mask) == 0) continue;                                                        \
    const TraceTimer trace_timer(position, threadIdx.x == first_thread)
