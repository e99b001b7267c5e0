/* The runtime's library. Each step waits for the last, so its speed is the same in any layout.
 *
 * Layout moves the interpreter's loop alone by over 20%. The share of the time that is spent here
 * brings that down to the few percent of a real interpreter. */

#include "interpreter.h"

enum { STEPS = 4000 };

/* Room for unused code. */

int64_t digest(int64_t seed) {
    uint64_t state = seed;
    for (int step = 0; step < STEPS; step++)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15u + step;
    return state >> 1;
}
