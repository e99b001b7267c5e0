// `forking_server wait|ignore|detach PATH` forks a worker for each request, which takes 30 ms of CPU time.
// The last two modes are the two ways to have the kernel collect workers. `forking_server ask PATH` is the client.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    char requests[4096], answers[4096], sign = 0;
    if (count != 3) return 1;
    snprintf(requests, sizeof requests, "%s.requests", arguments[2]);
    snprintf(answers, sizeof answers, "%s.answers", arguments[2]);
    if (strcmp(arguments[1], "ask") == 0) {
        return write(open(requests, O_WRONLY), &sign, 1) != 1 || read(open(answers, O_RDONLY), &sign, 1) != 1;
    }

    struct sigaction action = {.sa_handler = strcmp(arguments[1], "ignore") == 0 ? SIG_IGN : SIG_DFL};
    if (strcmp(arguments[1], "detach") == 0) action.sa_flags = SA_NOCLDWAIT;
    if (sigaction(SIGCHLD, &action, NULL) || mkfifo(requests, 0600) || mkfifo(answers, 0600)) return 1;

    int from_client = open(requests, O_RDWR), to_client = open(answers, O_RDWR);
    while (read(from_client, &sign, 1) == 1) {
        if (fork() == 0) {
            while (clock() < CLOCKS_PER_SEC * 3 / 100) {}
            _exit(0);
        }
        wait(NULL);
        if (write(to_client, &sign, 1) != 1) return 1;
    }
    return 0;
}
