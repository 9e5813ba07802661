/* Cartesian grids. Ranks lie on one in row-major order, so the last coordinate varies fastest.
 *
 * A grid is one block from malloc, and belongs to its topology.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define RUCT_CART_OUTSIDE (-1)

typedef struct {
    int length;
    bool periodic;
} ruct_cart_dim;

typedef struct {
    int ndims;
    ruct_cart_dim dims[];
} ruct_cart;

/* The caller fills in `dims`. */
RUCT_MUST_USE ruct_error ruct_cart_create(int ndims, ruct_cart **cart);

/* Copies the dimensions for which `keep` is not 0. */
RUCT_MUST_USE ruct_error ruct_cart_copy(const ruct_cart *cart, const int *keep, ruct_cart **copy);

/* The number of the subgrid that `rank` is in, when only the dimensions in `keep` are kept. */
int ruct_cart_subgrid(const ruct_cart *cart, const int *keep, int rank);

void ruct_cart_coordinates(const ruct_cart *cart, int rank, int *coordinates);

/* These wrap around periodic dimensions, and give RUCT_CART_OUTSIDE beyond the ends of others. */
int ruct_cart_wrap(ruct_cart_dim dim, int64_t coordinate);
int ruct_cart_shift(const ruct_cart *cart, int rank, int dim, int64_t distance);
