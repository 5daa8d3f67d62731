// How a tile's lines lie in shared memory, such that the same place in eight lines is in different banks.
#pragma once

// A right tile may lie in panels, side by side, of lines with this many values of 16 bits.
constexpr int PANEL_COLUMNS = 64, PANEL_LINE_BYTES = 2 * PANEL_COLUMNS;

template <int PITCH_BYTES> struct Pitched {
    static constexpr int PITCH = PITCH_BYTES;

    static INLINE int at(int line, int byte) { return line * PITCH + byte; }
};

// Lines of 32, 64 or 128 bytes whose pieces of 16 are shuffled, as wgmma and the TMA expect them.
template <int LINE_BYTES> struct Swizzled {
    static_assert(LINE_BYTES == 32 || LINE_BYTES == 64 || LINE_BYTES == 128);
    static constexpr int PITCH = LINE_BYTES;

    // An offset `a + b` with no bit of `b` in `a`, and `b` within the line, becomes `swizzle(a) ^ b`.
    static INLINE int swizzle(int offset) { return offset ^ (offset >> 3 & (LINE_BYTES - 16)); }

    static INLINE int at(int line, int byte) { return swizzle(line * PITCH) ^ byte; }
};
