// Narrow groups on tensor cores. A layer's weights for one tap are a block-diagonal matrix, which is cut into
// chunks of TARGETS x SOURCES channels. Only the chunks that touch a group are multiplied.
//
//                 sources
//               +-----+-----+
//      targets  | # . |     |     # a group's weights
//               | . # |     |     . zeros that are multiplied
//               +-----+-----+
//               |     | # . |
//
//   CHUNKS   the most that one row of chunks has
#include <ptx/mma.cuh>

static_assert(WORKER_THREADS == WARP && TARGETS % 16 == 0, "a warp's targets are the M of whole MMAs");

// The chunks of source channels that TARGETS consecutive target channels read.
struct Chunks {
    int first_source, count;

    INLINE explicit Chunks(unsigned first_target) {
        const int end = lesser((first_target + TARGETS - 1) / GROUP_TARGETS + 1, GROUPS) * GROUP_SOURCES;
        first_source = first_target / GROUP_TARGETS * GROUP_SOURCES / SOURCES * SOURCES;
        count = first_target < TARGET_CHANNELS ? ceil_div(end - first_source, SOURCES) : 0;
    }
};
