// `workers COUNT OWN SHARED`: so many processes, each with OWN MiB, that all have the same SHARED MiB too.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *volatile block;

static void fill(const char *mebibytes) {
    size_t size = (size_t)atoi(mebibytes) << 20;
    block = malloc(size + 1);
    memset(block, 1, size);
}

int main(int count, char **arguments) {
    int ready[2], done[2], workers = atoi(arguments[1]);
    char sign = 0;
    if (count != 4 || pipe(ready) || pipe(done)) return 1;
    fill(arguments[3]);
    for (int worker = 1; worker < workers; worker++) {
        if (fork() == 0) {
            close(done[1]);
            fill(arguments[2]);
            return write(ready[1], &sign, 1) != 1 || read(done[0], &sign, 1) != 0;
        }
    }
    fill(arguments[2]);
    for (int worker = 1; worker < workers; worker++) {
        if (read(ready[0], &sign, 1) != 1) return 1;
    }
    // Until its exec, this child has all the memory of its parent, and none of its own.
    if (vfork() == 0) {
        usleep(10000 * (3 * workers + 9));
        _exit(0);
    }
    close(done[1]);
    while (wait(NULL) > 0) {}
    return 0;
}
