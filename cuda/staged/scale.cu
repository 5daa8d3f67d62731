// Multiplies each channel by its scale.
#include "staged/runs.cuh"

struct Arguments {
    const Value *source, *scales;
    Value* target;
};

KERNEL scale(const Arguments arguments) {
    write_runs(arguments.target, [&](float (&values)[RUN], Position plane, Position pixel) {
        load<RUN>(values, arguments.source + Offset(plane) * PIXELS + pixel);
        const float factor = widen(arguments.scales[plane % CHANNELS]);
        UNROLL for (float& value : values)
            value *= factor;
    });
}
