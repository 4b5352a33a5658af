#include "tools/target/process.h"

#include "compiler/base/arena.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

sigset_t interrupts_hold(void) {
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigset_t held;
    sigset_t previous;
    sigemptyset(&held);
    for (int i = 0; i < COUNT_OF(interrupts); i++)
        sigaddset(&held, interrupts[i]);
    pthread_sigmask(SIG_BLOCK, &held, &previous);
    return previous;
}

void interrupts_allow(const sigset_t *previous) {
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

int process_run(const char *const *command, const sigset_t *signals) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (signals) {
        posix_spawnattr_setsigmask(&attributes, signals);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    }
    pid_t child;
    int error = posix_spawnp(&child, command[0], NULL, &attributes, (char **)command, environ);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    int status;
    return error || waitpid(child, &status, 0) < 0 ? -1 : status;
}
