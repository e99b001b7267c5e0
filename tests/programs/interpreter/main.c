/* `interpreter AMOUNT` runs the guest program so many times, and prints a checksum.
 *
 * The benchmark edits these sources. It puts functions that nothing calls at the lines that offer
 * room for them, and it raises WORK_PERCENT. Each run of the guest is the same work, so 102 adds 2%
 * in any layout. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpreter.h"

#define WORK_PERCENT 100

/* Read at run time, so that the code is the same for any value. */
static volatile long work_percent = WORK_PERCENT;

/* Room for unused code. */

void fail(const char *reason) {
    fprintf(stderr, "interpreter: %s\n", reason);
    exit(1);
}

int main(int count, char **arguments) {
    long amount = count == 2 ? atol(arguments[1]) : 0;
    if (amount <= 0)
        fail("give the amount of work, such as 1000");

    resolve_labels(guest, guest_length);
    uint64_t checksum = 0;
    for (long left = amount * work_percent / 100; left > 0; left--)
        checksum = checksum * 31 + (uint64_t)run(guest);
    printf("%016" PRIx64 "\n", checksum);
}
