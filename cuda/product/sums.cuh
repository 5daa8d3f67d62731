// The matrix-product core for each kind of unit. The algorithms differ only in what they load and store.
#pragma once
#include "product/scalar_sums.cuh"
#include "product/tensor_sums.cuh"

// With many more PRODUCTS, the loop on CUDA cores would outgrow the instruction cache. Both counts are the
// fastest of those timed on an H100.
template <class T, class Tile, int PRODUCTS = Tile::LEFT_RUN == 1 ? 2304 : 1280>
using SumsOf = Either<Tile::IS_SCALAR, ScalarSums<T, Tile, PRODUCTS>,
                      Either<Tile::IS_BY_GROUPS, GroupSums<T, Tile>, WarpSums<T, Tile>>>;
