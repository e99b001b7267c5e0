// Sorts random numbers, PASSES times over. settings.h defines that and SEED.
#include <stdio.h>
#include <stdlib.h>

#include "settings.h"

enum { COUNT = 4000 };

static int compare(const void *left, const void *right) {
    unsigned one = *(const unsigned *)left, other = *(const unsigned *)right;
    return (one > other) - (one < other);
}

int main(void) {
    static unsigned numbers[COUNT];
    unsigned state = SEED, sum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        for (int index = 0; index < COUNT; index++) {
            numbers[index] = state = state * 1664525 + 1013904223;
        }
        qsort(numbers, COUNT, sizeof *numbers, compare);
        sum += numbers[COUNT / 2];
    }
    printf("%08x\n", sum);
}
