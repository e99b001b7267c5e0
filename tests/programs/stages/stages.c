/* Ten stages, each of which does as much work as its argument says. The last five spend their time in the C library.
 *
 *   stages AMOUNT...                     runs them
 *   stages wait KIND COUNT AMOUNT...     also waits so many times, in one of four ways
 *   stages serve SOCKET AMOUNT...        runs them for each client
 *   stages ask SOCKET                    is such a client
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define STAGE __attribute__((noipa)) static unsigned long
#define SIZE 65536

static char text[SIZE], other[SIZE];
/* The compiler must not know these, or it would do the library's work itself. */
static volatile size_t length = SIZE - 1;
static volatile unsigned long outcome;

#define MIX(name, factor)                                          \
    STAGE name(long amount) {                                      \
        unsigned long state = 1;                                   \
        for (long step = 0; step < amount * 1000; step++) {        \
            state = (state * factor + step) ^ (state >> 7);        \
        }                                                          \
        return state;                                              \
    }
MIX(scan, 1000003)
MIX(parse, 1000033)
MIX(resolve, 1000037)
MIX(check, 1000039)
MIX(lower, 1000081)

STAGE copy(long amount) {
    unsigned long sum = 0;
    while (amount--) sum += *(char *)memcpy(other, text, length);
    return sum;
}

STAGE clear(long amount) {
    unsigned long sum = 0;
    while (amount--) sum += *(char *)memset(other, (int)amount, length);
    return sum;
}

STAGE search(long amount) {
    unsigned long sum = 0;
    while (amount--) sum += memchr(text, '!', length) != NULL;
    return sum;
}

STAGE format(long amount) {
    unsigned long sum = 0;
    for (long step = 0; step < amount * 10; step++) sum += snprintf(other, length, "%f", step * 0.37);
    return sum;
}

STAGE convert(long amount) {
    unsigned long sum = 0;
    for (long step = 0; step < amount * 20; step++) sum += strtod("12345.678901234e3", NULL);
    return sum;
}

STAGE front(char **amounts) {
    return scan(atol(amounts[0])) + parse(atol(amounts[1])) + resolve(atol(amounts[2])) + check(atol(amounts[3])) +
           lower(atol(amounts[4]));
}

STAGE back(char **amounts) {
    return copy(atol(amounts[5])) + clear(atol(amounts[6])) + search(atol(amounts[7])) + format(atol(amounts[8])) +
           convert(atol(amounts[9]));
}

__attribute__((noipa)) static void wait_once(const char *kind) {
    if (strcmp(kind, "fsync") == 0) {
        int file = open("data.db", O_WRONLY | O_CREAT, 0600);
        if (write(file, text, 4096) < 0 || fsync(file) < 0) exit(1);
        close(file);
    } else if (strcmp(kind, "poll") == 0) {
        poll(NULL, 0, 1);
    } else if (strcmp(kind, "futex") == 0) {
        sem_t lock;
        struct timespec end;
        sem_init(&lock, 0, 0);
        clock_gettime(CLOCK_REALTIME, &end);
        end.tv_sec += (end.tv_nsec + 1000000) / 1000000000;
        end.tv_nsec = (end.tv_nsec + 1000000) % 1000000000;
        sem_timedwait(&lock, &end);
    } else {
        usleep(1000);
    }
    /* A last call would take this function's place on the stack. */
    outcome++;
}

static int open_socket(const char *path, int is_server) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    if (is_server) unlink(path);
    int failed = is_server ? bind(end, (struct sockaddr *)&address, sizeof address) || listen(end, 8)
                           : connect(end, (struct sockaddr *)&address, sizeof address);
    if (failed) exit(1);
    return end;
}

int main(int count, char **words) {
    if (strcmp(words[1], "ask") == 0) return read(open_socket(words[2], 0), text, 1) != 1;

    char **amounts = words + count - 10;
    memset(text, 'a', SIZE);
    if (strcmp(words[1], "serve") == 0) {
        for (int server = open_socket(words[2], 1);;) {
            int client = accept(server, NULL, NULL);
            outcome = front(amounts) + back(amounts);
            send(client, text, 1, MSG_NOSIGNAL);
            close(client);
        }
    }

    outcome = front(amounts) + back(amounts);
    if (strcmp(words[1], "wait") == 0) {
        for (long turn = atol(words[3]); turn > 0; turn--) wait_once(words[2]);
    }
    return 0;
}
