/* A program whose cost depends on where its hot function lies, as that of real ones does by a few percent.
 * The cost is pages touched, so that no test has to read a clock.
 *
 * It appends the function's offset to the file that its first argument and its SIDE name. By the variable MOOD it
 * prints that `address`, prints its `process`, or has a `crash` if the offset is past FAR. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "settings.h"

extern char __executable_start;

#ifdef DEAD_BYTES
__attribute__((used)) void never_called(void) { __asm__(".skip " DEAD_BYTES); }
#endif

__attribute__((noinline)) void hot(size_t pages) {
    char *memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++) {
        ((volatile char *)memory)[page * 4096] = 1;
    }
}

static int is_in_mood(const char *mood) { return getenv("MOOD") && !strcmp(getenv("MOOD"), mood); }

int main(int count, char **arguments) {
    uintptr_t offset = (uintptr_t)hot - (uintptr_t)&__executable_start;
    if (count > 1) {
        char name[4096];
        snprintf(name, sizeof name, "%s-%s", arguments[1], SIDE);
        FILE *log = fopen(name, "a");
        fprintf(log, "%s %lu\n", getenv("BG_ROUND") ? getenv("BG_ROUND") : "?", (unsigned long)offset);
        fclose(log);
    }

    hot(PAGES + 100 * (offset / 16 % 4));

    if (is_in_mood("address")) {
        printf("%08lu\n", (unsigned long)offset);
    } else if (is_in_mood("process")) {
        printf("%d\n", getpid());
    } else {
        puts("done");
    }
    if (is_in_mood("crash") && offset > (uintptr_t)atol(getenv("FAR"))) {
        abort();
    }
    return 0;
}
