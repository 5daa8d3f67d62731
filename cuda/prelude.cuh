// What every kernel starts with: the stored types, vector access and small integer helpers.
// It needs no CUDA header. Functions are device functions unless marked KERNEL, and a kernel's one
// parameter is a struct of pointers named Arguments.
#pragma once

// --kernels refuses a folder of another version, whose kernels may expect other constants.
#define CONVSCOPE_VERSION "0.2.0"

#define INLINE __forceinline__
#define UNROLL _Pragma("unroll")

// Does nothing but in the build behind a timeline: see measure/trace.cuh.
#ifndef TRACE_WORK_TILE
#define TRACE_WORK_TILE(position, first_thread)
#endif

// An element offset into a whole tensor, which may hold more than 2^31 values.
using Offset = long long;

struct Half {
    unsigned short bits;
};
struct BFloat {
    unsigned short bits;
};

template <class A, class B> constexpr bool IS_SAME = false;
template <class A> constexpr bool IS_SAME<A, A> = true;

#include <ptx.cuh>

constexpr int WARP = 32;

template <class T> constexpr T ceil_div(T a, int b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return ceil_div(a, b) * b; }
constexpr int lesser(int a, int b) { return a < b ? a : b; }
constexpr int greater(int a, int b) { return a > b ? a : b; }
constexpr int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); }
// Unlike a % b, it is never negative.
constexpr int modulo(int a, int b) { return (a % b + b) % b; }

// The widest power of two, up to `limit`, that divides `count`.
constexpr int widest_divisor(Offset count, int limit) {
    return count % limit == 0 ? limit : widest_divisor(count, limit / 2);
}

constexpr int power_of_two_within(int limit) { return limit < 2 ? 1 : 2 * power_of_two_within(limit / 2); }

// Calls body(Index<i>{}) for i in [FIRST, END), so that the body can use i as a constant.
template <int I> struct Index {
    static constexpr int value = I;
};
template <int FIRST, int END, class Body> INLINE void for_each_index(Body body) {
    if constexpr (FIRST < END) {
        body(Index<FIRST>{});
        for_each_index<FIRST + 1, END>(body);
    }
}

template <bool IS_FIRST, class First, class Second> struct Choice {
    using Type = First;
};
template <class First, class Second> struct Choice<false, First, Second> {
    using Type = Second;
};
template <bool IS_FIRST, class First, class Second>
using Either = typename Choice<IS_FIRST, First, Second>::Type;

// The type for counting up to COUNT: dividing in 32 bits is several times faster than in 64.
template <Offset COUNT> using Counter = Either<(COUNT < Offset(1) << 31), unsigned, Offset>;

INLINE Offset grid_thread() { return Offset(blockIdx.x) * blockDim.x + threadIdx.x; }

// Consecutive values that move in one instruction, from an address aligned to their size.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) Vector {
    T at[COUNT];
};

INLINE float widen(float value) { return value; }
INLINE float widen(Half value) { return half_to_float(value.bits); }
INLINE float widen(BFloat value) { return __uint_as_float(unsigned(value.bits) << 16); }

template <class T> T narrow(float value);
template <> INLINE float narrow<float>(float value) { return value; }
template <> INLINE Half narrow<Half>(float value) { return {float_to_half(value)}; }
template <> INLINE BFloat narrow<BFloat>(float value) { return {float_to_bfloat(value)}; }

// COUNT consecutive values, still in their stored type. The load is waited for only when one is first used.
template <class T, int COUNT> struct Packed {
    Vector<unsigned, ceil_div(int(sizeof(T)) * COUNT, 4)> words;

    INLINE void read(const T* source) {
        if constexpr (sizeof(T) * COUNT == 2)
            words.at[0] = source->bits;
        else
            words = *reinterpret_cast<const decltype(words)*>(source);
    }

    INLINE void write(T* target) const {
        if constexpr (sizeof(T) * COUNT == 2)
            target->bits = words.at[0];
        else
            *reinterpret_cast<decltype(words)*>(target) = words;
    }

    INLINE void write_global(T* target) const {
        if constexpr (sizeof(words) > 4)
            st_global_vector(target, words.at);
        else
            write(target);
    }

    // The PART values from `first` on.
    template <int PART> INLINE Packed<T, PART> part(int first) const {
        Packed<T, PART> part;
        UNROLL for (int i = 0; i < ceil_div(int(sizeof(T)) * PART, 4); i++)
            part.words.at[i] = words.at[first * sizeof(T) / 4 + i] >> first * sizeof(T) % 4 * 8;
        return part;
    }

    // Sets the values from `first` on, which must be zero.
    template <int PART> INLINE void insert(int first, const Packed<T, PART>& part) {
        UNROLL for (int i = 0; i < ceil_div(int(sizeof(T)) * PART, 4); i++)
            words.at[first * sizeof(T) / 4 + i] |= part.words.at[i] << first * sizeof(T) % 4 * 8;
    }

    static INLINE Packed of(const float* values) {
        Packed packed;
        UNROLL for (int i = 0; i < ceil_div(int(sizeof(T)) * COUNT, 4); i++) {
            if constexpr (sizeof(T) == 4)
                packed.words.at[i] = __float_as_uint(values[i]);
            else if constexpr (COUNT == 1)
                packed.words.at[i] = narrow<T>(values[0]).bits;
            else
                packed.words.at[i] = narrow_pair<T>(values[2 * i], values[2 * i + 1]);
        }
        return packed;
    }

    INLINE unsigned bits(int i) const {
        return sizeof(T) == 4 ? words.at[i] : words.at[i / 2] >> i % 2 * 16 & 0xffff;
    }

    INLINE float operator[](int i) const {
        if constexpr (sizeof(T) == 4)
            return __uint_as_float(words.at[i]);
        else if constexpr (IS_SAME<T, BFloat>)
            return __uint_as_float(i % 2 ? words.at[i / 2] & 0xffff0000 : words.at[i / 2] << 16);
        else
            return widen(T{static_cast<unsigned short>(bits(i))});
    }
};

// Reads COUNT consecutive values as floats, ALIGNED at a time. `source` must be aligned to that many values.
template <int COUNT, int ALIGNED = COUNT, class T> INLINE void load(float* target, const T* source) {
    UNROLL for (int first = 0; first < COUNT; first += ALIGNED) {
        const auto vector = *reinterpret_cast<const Vector<T, ALIGNED>*>(source + first);
        UNROLL for (int i = 0; i < ALIGNED; i++)
            target[first + i] = widen(vector.at[i]);
    }
}

// Writes COUNT floats as consecutive values, ALIGNED at a time. `target` must be aligned to that many values.
template <int COUNT, int ALIGNED = COUNT, class T> INLINE void store(T* target, const float* source) {
    UNROLL for (int first = 0; first < COUNT; first += ALIGNED) {
        Vector<T, ALIGNED> vector;
        UNROLL for (int i = 0; i < ALIGNED; i++)
            vector.at[i] = narrow<T>(source[first + i]);
        *reinterpret_cast<Vector<T, ALIGNED>*>(target + first) = vector;
    }
}
