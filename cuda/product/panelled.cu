// The streamed product for a right operand whose columns are neighbours in memory, as a transposed layer's
// filter has them. Its tiles come in panels with a line for each step of depth, which wgmma transposes as it
// reads, so no step has to rearrange the filter first.
#include "product/streamed.cu"

static_assert(Tile::HAS_PANELS && SIZE == 2 && Right::Elements::TILE == PANEL_COLUMNS &&
              Tile::WARP_COLUMNS % PANEL_COLUMNS == 0);
