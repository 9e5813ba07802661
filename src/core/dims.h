/* The most even way to write a number as a product, for MPI_Dims_create. */
#pragma once

/* An int has at most 30 prime factors, so any factor from the 31st on is 1. */
#define RUCT_FACTORS_MAX 31

/* Gives `count` factors of `product`, largest first, whose largest and smallest differ least. Of
 * several such lists it takes the one with the greatest last factor, then last but one, and so on.
 * Both numbers are positive, and `count` is at most RUCT_FACTORS_MAX. */
void ruct_dims_balance(int product, int count, int *factors);
