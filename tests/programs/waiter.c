// `waiter STEPS [KEY=NUMBER...]`: so many thousand steps of arithmetic, changed by these keys.
//   sleep     microseconds of sleep after the work
//   threads   the threads that share the work
//   parallel  percent more work if it may use several CPUs
//   slow      one run in so many, at random, does ten times the work
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#define MOST_THREADS 16

static long steps;

static long option(char **arguments, const char *key) {
    for (; *arguments; arguments++) {
        if (strncmp(*arguments, key, strlen(key)) == 0) return atol(*arguments + strlen(key));
    }
    return 0;
}

static void *work(void *unused) {
    unsigned long state = 1;
    for (long step = 0; step < steps; step++) state = (state ^ state >> 7) * 6364136223846793005UL + 1;
    return (void *)state;
}

int main(int count, char **arguments) {
    long threads = option(arguments, "threads="), slow = option(arguments, "slow=");
    long microseconds = option(arguments, "sleep=");
    unsigned draw;
    cpu_set_t cpus;
    if (count < 2 || threads > MOST_THREADS) return 1;
    if (getrandom(&draw, sizeof draw, 0) != sizeof draw || sched_getaffinity(0, sizeof cpus, &cpus)) return 1;

    steps = 1000 * atol(arguments[1]);
    if (CPU_COUNT(&cpus) > 1) steps += steps / 100 * option(arguments, "parallel=");
    if (slow > 0 && draw % slow == 0) steps *= 10;
    if (threads > 1) steps /= threads;

    pthread_t others[MOST_THREADS];
    for (long thread = 1; thread < threads; thread++) {
        if (pthread_create(&others[thread], NULL, work, NULL)) return 1;
    }
    void *volatile result = work(NULL);
    for (long thread = 1; thread < threads; thread++) pthread_join(others[thread], NULL);

    if (microseconds > 0) {
        // The kernel would otherwise add up to 50 microseconds.
        prctl(PR_SET_TIMERSLACK, 1);
        usleep(microseconds);
    }
    return 0;
}
