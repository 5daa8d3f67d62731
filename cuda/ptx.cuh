// Inline PTX and warp intrinsics, each behind a function that is named after its instruction. To run kernels
// on the CPU, the tests replace this file and those in ptx/ with the C++ versions in src/tests/shim/.
#pragma once

#define KERNEL extern "C" __global__ void

INLINE float half_to_float(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

INLINE unsigned short float_to_half(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

INLINE unsigned short float_to_bfloat(float value) {
#if __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const unsigned bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// Two values of a 16-bit type in one word.
template <class T> INLINE unsigned narrow_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
    unsigned word;
    if constexpr (IS_SAME<T, Half>)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    constexpr auto narrow_one = IS_SAME<T, Half> ? float_to_half : float_to_bfloat;
    return narrow_one(low) | unsigned(narrow_one(high)) << 16;
#endif
}

// The value of the lane whose number differs from this one's in the bits of `mask`. The whole warp calls it.
template <class T> INLINE T shuffle_xor(T value, int mask) {
    return __shfl_xor_sync(~0u, value, mask);
}

// threadIdx.x, read anew. The compiler would otherwise move all that depends on it out of a kernel's main
// loop, and run out of registers.
INLINE unsigned thread_index() {
    unsigned index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < 1024);
    return index;
}

// The shuffle tells the compiler that the value is the same in all lanes, so it can use uniform registers.
INLINE int warp_index() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// Unlike __syncthreads(), the warps of a block may reach this at different places in the code.
INLINE void barrier_sync() { asm volatile("barrier.sync 0;" ::: "memory"); }

// Waits for THREADS threads at one of the barriers 1 to 15.
template <int THREADS> INLINE void named_barrier_sync(int barrier) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(THREADS) : "memory");
}

// One vector store to global memory. The compiler splits some plain stores of vectors into scalar ones.
template <int WORDS> INLINE void st_global_vector(void* target, const unsigned (&words)[WORDS]) {
    static_assert(WORDS == 2 || WORDS == 4);
    if constexpr (WORDS == 2)
        asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(target), "r"(words[0]), "r"(words[1]));
    else
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(target), "r"(words[0]), "r"(words[1]),
                     "r"(words[2]), "r"(words[3]));
}

// Reads 16 bytes from L2, whatever L1 holds, and folds them into one word.
INLINE unsigned read_from_l2(const void* source) {
    unsigned a, b, c, d;
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "l"(source));
    return a ^ b ^ c ^ d;
}

// The block's shared memory, `Launch::shared_bytes` long and aligned for any vector or swizzle.
template <class T> INLINE T* shared_memory() {
    extern __shared__ __align__(1024) unsigned char shared_bytes[];
    return reinterpret_cast<T*>(shared_bytes);
}

INLINE unsigned shared_address(const void* pointer) { return unsigned(__cvta_generic_to_shared(pointer)); }
