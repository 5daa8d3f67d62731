// The matrix-product core for each kind of unit. The algorithms differ only in what they load and store.
#pragma once
#include "product/scalar_sums.cuh"
#include "product/tensor_sums.cuh"

template <class T, class Tile>
using SumsOf = Either<Tile::IS_SCALAR, ScalarSums<T, Tile>,
                      Either<Tile::IS_BY_GROUPS, GroupSums<T, Tile>, WarpSums<T, Tile>>>;
