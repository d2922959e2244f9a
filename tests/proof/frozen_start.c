/* For LD_PRELOAD: a process stops as it starts another, if it can delete $FREEZE_FOLDER/<its PID>. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *after_freezing(const char *call) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", getenv("FREEZE_FOLDER"), getpid());
    if (unlink(path) == 0) raise(SIGSTOP);
    return dlsym(RTLD_NEXT, call);
}

pid_t fork(void) { return ((pid_t (*)(void))after_freezing("fork"))(); }

int posix_spawn(void *pid, void *path, void *actions, void *attributes, void *argv, void *env) {
    int (*real)(void *, void *, void *, void *, void *, void *) = after_freezing("posix_spawn");
    return real(pid, path, actions, attributes, argv, env);
}
