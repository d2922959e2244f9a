/* For LD_PRELOAD: shifts the wall clock by the seconds that the link $CLOCK_OFFSET_LINK points to.
 * libfaketime would do, but under it Python's time.sleep fails unless the monotonic clock jumps too. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    char seconds[32] = {0};
    const char *link = getenv("CLOCK_OFFSET_LINK");
    int result = syscall(SYS_clock_gettime, clock, now), error = errno;
    if (result == 0 && clock == CLOCK_REALTIME && link && readlink(link, seconds, sizeof seconds - 1) > 0)
        now->tv_sec += atol(seconds);
    errno = error;
    return result;
}
