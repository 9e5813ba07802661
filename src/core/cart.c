#include "core/cart.h"

#include <stdlib.h>

ruct_error ruct_cart_create(int ndims, ruct_cart **cart)
{
    *cart = malloc(sizeof **cart + (size_t)ndims * sizeof(ruct_cart_dim));
    if (*cart == NULL) {
        return ruct_fail_no_memory("a topology");
    }
    (*cart)->ndims = ndims;
    return RUCT_OK;
}

ruct_error ruct_cart_copy(const ruct_cart *cart, const int *keep, ruct_cart **copy)
{
    RUCT_TRY(ruct_cart_create(cart->ndims, copy));
    int count = 0;
    for (int i = 0; i < cart->ndims; i++) {
        if (keep[i]) {
            (*copy)->dims[count++] = cart->dims[i];
        }
    }
    (*copy)->ndims = count;
    return RUCT_OK;
}

int ruct_cart_subgrid(const ruct_cart *cart, const int *keep, int rank)
{
    int subgrid = 0;
    for (int i = cart->ndims - 1; i >= 0; i--) {
        int length = cart->dims[i].length;
        if (!keep[i]) {
            subgrid = subgrid * length + rank % length;
        }
        rank /= length;
    }
    return subgrid;
}

void ruct_cart_coordinates(const ruct_cart *cart, int rank, int *coordinates)
{
    for (int i = cart->ndims - 1; i >= 0; i--) {
        coordinates[i] = rank % cart->dims[i].length;
        rank /= cart->dims[i].length;
    }
}

int ruct_cart_wrap(ruct_cart_dim dim, int64_t coordinate)
{
    if (dim.periodic) {
        return (int)((coordinate % dim.length + dim.length) % dim.length);
    }
    return coordinate >= 0 && coordinate < dim.length ? (int)coordinate : RUCT_CART_OUTSIDE;
}

int ruct_cart_shift(const ruct_cart *cart, int rank, int dim, int64_t distance)
{
    int stride = 1;
    for (int i = dim + 1; i < cart->ndims; i++) {
        stride *= cart->dims[i].length;
    }
    int from = rank / stride % cart->dims[dim].length;
    int to = ruct_cart_wrap(cart->dims[dim], from + distance);
    return to != RUCT_CART_OUTSIDE ? rank + (to - from) * stride : RUCT_CART_OUTSIDE;
}
