#include "core/cart.h"

#include <stdlib.h>

ruct_error ruct_cart_create(int axis_count, ruct_cart **cart)
{
    *cart = malloc(sizeof **cart + (size_t)axis_count * sizeof(ruct_axis));
    if (*cart == NULL) {
        return ruct_fail_no_memory("a topology");
    }
    (*cart)->axis_count = axis_count;
    return RUCT_OK;
}

ruct_error ruct_cart_copy(const ruct_cart *cart, const int *keep, ruct_cart **copy)
{
    RUCT_TRY(ruct_cart_create(cart->axis_count, copy));
    int count = 0;
    for (int i = 0; i < cart->axis_count; i++) {
        if (keep == NULL || keep[i]) {
            (*copy)->axes[count++] = cart->axes[i];
        }
    }
    (*copy)->axis_count = count;
    return RUCT_OK;
}

int ruct_cart_subgrid(const ruct_cart *cart, const int *keep, int rank)
{
    int subgrid = 0;
    for (int i = cart->axis_count - 1; i >= 0; i--) {
        int length = cart->axes[i].length;
        if (!keep[i]) {
            subgrid = subgrid * length + rank % length;
        }
        rank /= length;
    }
    return subgrid;
}

void ruct_cart_coordinates(const ruct_cart *cart, int rank, int *coordinates)
{
    for (int i = cart->axis_count - 1; i >= 0; i--) {
        coordinates[i] = rank % cart->axes[i].length;
        rank /= cart->axes[i].length;
    }
}

int ruct_axis_wrap(ruct_axis axis, int64_t coordinate)
{
    if (axis.periodic) {
        return (int)((coordinate % axis.length + axis.length) % axis.length);
    }
    return coordinate >= 0 && coordinate < axis.length ? (int)coordinate : RUCT_OFF_THE_GRID;
}

int ruct_cart_shift(const ruct_cart *cart, int rank, int axis, int64_t distance)
{
    int stride = 1;
    for (int i = axis + 1; i < cart->axis_count; i++) {
        stride *= cart->axes[i].length;
    }
    int from = rank / stride % cart->axes[axis].length;
    int to = ruct_axis_wrap(cart->axes[axis], from + distance);
    return to != RUCT_OFF_THE_GRID ? rank + (to - from) * stride : RUCT_OFF_THE_GRID;
}
