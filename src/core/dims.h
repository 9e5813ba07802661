/* The most even way to write a number as a product, for MPI_Dims_create. */
#pragma once

/* No int has more prime factors than 30, so among this many one is 1, as any further ones are. */
#define RUCT_FACTORS_MAX 31

/* Gives `count` factors of `product`, largest first, whose largest and smallest differ least. Of
 * several such lists it takes the one with the greatest last factor, then last but one, and so on.
 * Both numbers are positive, and `count` is at most RUCT_FACTORS_MAX. */
void ruct_dims_balance(int product, int count, int *factors);
