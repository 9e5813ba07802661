/* Cartesian grids. Ranks lie on one in row-major order, so the last coordinate varies fastest.
 *
 * A grid is one block from malloc, and belongs to its communicator.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define RUCT_OFF_THE_GRID (-1)

typedef struct {
    int length;
    bool periodic;
} ruct_axis;

typedef struct {
    int axis_count;
    ruct_axis axes[];
} ruct_cart;

/* The caller fills the axes in. */
RUCT_MUST_USE ruct_error ruct_cart_create(int axis_count, ruct_cart **cart);

/* Copies the axes for which `keep` is not 0, or all of them if it is NULL. */
RUCT_MUST_USE ruct_error ruct_cart_copy(const ruct_cart *cart, const int *keep, ruct_cart **copy);

/* Numbers the sub-grids that are left when only the axes in `keep` are, and gives that of `rank`.
 */
int ruct_cart_subgrid(const ruct_cart *cart, const int *keep, int rank);

void ruct_cart_coordinates(const ruct_cart *cart, int rank, int *coordinates);

/* These wrap around periodic axes, and give RUCT_OFF_THE_GRID beyond the ends of others. */
int ruct_axis_wrap(ruct_axis axis, int64_t coordinate);
int ruct_cart_shift(const ruct_cart *cart, int rank, int axis, int64_t distance);
