// Products by a group of four warps on sm_90a, which run while the warps go on.
#pragma once

// Describes lines of LINE_BYTES in shared memory, swizzled as `Swizzled` has them. `start` is of the first
// line, which begins a pattern of eight, plus the slice's place within it. Where lines are transposed, those
// with further columns are PANEL_BYTES on.
template <int LINE_BYTES, int PANEL_BYTES = 16> INLINE unsigned long long describe_lines(const void* start) {
    constexpr unsigned long long MODE = LINE_BYTES == 128  ? 1
                                        : LINE_BYTES == 64 ? 2
                                                           : 3,
                                 EIGHT_LINES = 8 * LINE_BYTES / 16;
    return shared_address(start) / 16 | PANEL_BYTES / 16 << 16 | EIGHT_LINES << 32 | MODE << 62;
}

// clang-format off
#define SUMS_4(I) "+f"(sums[I]), "+f"(sums[I + 1]), "+f"(sums[I + 2]), "+f"(sums[I + 3])
#define SUMS_8(I) SUMS_4(I), SUMS_4(I + 4)
#define SUMS_16(I) SUMS_8(I), SUMS_8(I + 8)
#define SUMS_32(I) SUMS_16(I), SUMS_16(I + 16)
#define SUMS_64(I) SUMS_32(I), SUMS_32(I + 32)
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_64 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
                          ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define WGMMA(COLUMNS, COUNT, INPUTS, TYPES, TRANSPOSITION) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #COLUMNS TYPES " {" NAMES_##COUNT "}, " INPUTS \
                 ", 1, 1, 1" TRANSPOSITION ";" \
                 : SUMS_##COUNT(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define WGMMA_16_BITS(...) { \
    if constexpr (IS_TRANSPOSED) WGMMA(__VA_ARGS__, ", 1"); else WGMMA(__VA_ARGS__, ", 0"); }
#define WGMMA_OF_TYPE(...) { \
    if constexpr (IS_SAME<T, Half>) WGMMA_16_BITS(__VA_ARGS__, "k16.f32.f16.f16") \
    if constexpr (IS_SAME<T, BFloat>) WGMMA_16_BITS(__VA_ARGS__, "k16.f32.bf16.bf16") \
    if constexpr (IS_SAME<T, float>) WGMMA(__VA_ARGS__, "k8.f32.tf32.tf32", ""); }

// Starts sums += a * b for one slice. Each warp has 16 rows, held as for `multiply_16x8`, and all four
// share the lines that `b` describes: one for each column or, if IS_TRANSPOSED, for each step of depth.
template <class T, int COLUMNS, bool IS_TRANSPOSED>
INLINE void start_multiplying(float* sums, const unsigned (&a)[4], unsigned long long b) {
    static_assert(COLUMNS == 16 || COLUMNS == 32 || COLUMNS == 64 || COLUMNS == 128);
    if constexpr (COLUMNS == 16) WGMMA_OF_TYPE(16, 8, "{%8, %9, %10, %11}, %12")
    if constexpr (COLUMNS == 32) WGMMA_OF_TYPE(32, 16, "{%16, %17, %18, %19}, %20")
    if constexpr (COLUMNS == 64) WGMMA_OF_TYPE(64, 32, "{%32, %33, %34, %35}, %36")
    if constexpr (COLUMNS == 128) WGMMA_OF_TYPE(128, 64, "{%64, %65, %66, %67}, %68")
}
// clang-format on

// Comes between writing a product's registers and starting it.
INLINE void prepare_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Makes a group of the products started since the last group.
INLINE void group_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most the newest PENDING groups are unfinished.
template <int PENDING> INLINE void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of this sum across the waits, which it cannot tell are related.
INLINE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

// Lets products and tensor copies see what this thread wrote to shared memory, after the next barrier.
INLINE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
