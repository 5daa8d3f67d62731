// wgmma, on sm_90a: asynchronous matrix multiply-accumulate by a warpgroup, which is four warps.
#pragma once

using Descriptor = unsigned long long;

// The shared-memory matrix descriptor of a tile in the layout `Swizzled<ROW_BYTES>`. `start` is the K slice's
// place in the first row, which must begin a swizzle pattern of eight rows. LEADING_BYTES is the distance
// between the panels of an N-major tile.
template <int ROW_BYTES, int LEADING_BYTES = 16> INLINE Descriptor smem_descriptor(const void* start) {
    constexpr unsigned long long SWIZZLE = ROW_BYTES == 128 ? 1 : ROW_BYTES == 64 ? 2 : 3;
    constexpr unsigned long long STRIDE = 8 * ROW_BYTES / 16;
    return shared_address(start) / 16 | LEADING_BYTES / 16 << 16 | STRIDE << 32 | SWIZZLE << 62;
}

// clang-format off
#define D_8(I) "+f"(d[I]), "+f"(d[I + 1]), "+f"(d[I + 2]), "+f"(d[I + 3]), \
               "+f"(d[I + 4]), "+f"(d[I + 5]), "+f"(d[I + 6]), "+f"(d[I + 7])
#define D_16(I) D_8(I), D_8(I + 8)
#define D_24(I) D_16(I), D_8(I + 16)
#define D_32(I) D_16(I), D_16(I + 16)
#define D_48(I) D_32(I), D_16(I + 32)
#define D_64(I) D_32(I), D_32(I + 32)
#define D_80(I) D_64(I), D_16(I + 64)
#define D_96(I) D_64(I), D_32(I + 64)
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_24 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define NAMES_32 NAMES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64 NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_80 NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_96 NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
// `a` is four registers or a descriptor. A descriptor also needs a flag that says whether to transpose it.
#define WGMMA(N, COUNT, A_REGISTERS, A_DESCRIPTOR, TYPES, A_FLAG, B_FLAG) { \
    if constexpr (IS_SAME<A, Descriptor>) \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N TYPES " {" NAMES_##COUNT "}, " A_DESCRIPTOR \
                     ", 1, 1, 1" A_FLAG B_FLAG ";" : D_##COUNT(0) : "l"(a), "l"(b)); \
    else \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N TYPES " {" NAMES_##COUNT "}, " A_REGISTERS \
                     ", 1, 1, 1" B_FLAG ";" \
                     : D_##COUNT(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)); }
#define WGMMA_16_BITS(...) { \
    if constexpr (IS_TRANSPOSED) WGMMA(__VA_ARGS__, ", 0", ", 1") else WGMMA(__VA_ARGS__, ", 0", ", 0") }
#define WGMMA_OF_TYPE(...) { \
    if constexpr (IS_SAME<T, Half>) WGMMA_16_BITS(__VA_ARGS__, "k16.f32.f16.f16") \
    if constexpr (IS_SAME<T, BFloat>) WGMMA_16_BITS(__VA_ARGS__, "k16.f32.bf16.bf16") \
    if constexpr (IS_SAME<T, float>) WGMMA(__VA_ARGS__, "k8.f32.tf32.tf32", "", "") }

// Issues d += a * b for 64 x N and 32 bytes of K. Each warp has 16 rows of `d`, held as for mma.sync. `a` is
// held so too, or is the descriptor of a K-major tile. `b` is the descriptor of a K-major tile or, if
// IS_TRANSPOSED, of an N-major one.
template <class T, int N, bool IS_TRANSPOSED, class A>
INLINE void wgmma_mma_async(float* d, const A& a, Descriptor b) {
    if constexpr (N == 16) WGMMA_OF_TYPE(16, 8, "{%8, %9, %10, %11}, %12", "%8, %9")
    else if constexpr (N == 32) WGMMA_OF_TYPE(32, 16, "{%16, %17, %18, %19}, %20", "%16, %17")
    else if constexpr (N == 48) WGMMA_OF_TYPE(48, 24, "{%24, %25, %26, %27}, %28", "%24, %25")
    else if constexpr (N == 64) WGMMA_OF_TYPE(64, 32, "{%32, %33, %34, %35}, %36", "%32, %33")
    else if constexpr (N == 96) WGMMA_OF_TYPE(96, 48, "{%48, %49, %50, %51}, %52", "%48, %49")
    else if constexpr (N == 128) WGMMA_OF_TYPE(128, 64, "{%64, %65, %66, %67}, %68", "%64, %65")
    else if constexpr (N == 160) WGMMA_OF_TYPE(160, 80, "{%80, %81, %82, %83}, %84", "%80, %81")
    else if constexpr (N == 192) WGMMA_OF_TYPE(192, 96, "{%96, %97, %98, %99}, %100", "%96, %97")
    else static_assert(N < 0, "no instruction of this width is listed");
}
// clang-format on

// Must come between writing a wgmma's registers and issuing it.
INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Makes a group of the wgmmas issued since the last group.
INLINE void wgmma_commit_group() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most the newest PENDING groups are unfinished.
template <int PENDING> INLINE void wgmma_wait_group() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of this accumulator across a wait, which it cannot tell is related.
INLINE void fence_operand(float& accumulator) { asm volatile("" : "+f"(accumulator)::"memory"); }

// Makes this thread's writes to shared memory visible to the async proxy, that is, to wgmma and the TMA.
INLINE void fence_proxy_async() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
