// Copies four bands, taking LL from a tensor of its own.
#include "staged/runs.cuh"

struct Arguments {
    const Value *low, *bands;
    Value* target;
};

KERNEL concatenate(const Arguments arguments) {
    write_runs(arguments.target, [&](float (&values)[RUN], Position plane, Position pixel) {
        const bool is_low = plane % 4 == 0;
        load<RUN>(values, (is_low ? arguments.low : arguments.bands) +
                              Offset(is_low ? plane / 4 : plane) * PIXELS + pixel);
    });
}
