// For LD_PRELOAD: makes libavformat crash on a file named crash.wav, and hang on hang.wav.
// If HANG_WORKER_STARTUP is set, each index worker hangs before main(), and the command's monotonic
// clock runs 50 times as fast, so that a test need not wait for the start-up timeout.

#include <dlfcn.h>
#include <libavformat/avformat.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int clock_speed = 1;

// glibc passes the program's arguments to a constructor.
__attribute__((constructor)) static void hang_worker_startup(int argc, char** argv) {
  if (getenv("HANG_WORKER_STARTUP") == NULL) return;
  while (argc == 2 && strcmp(argv[1], "index-worker") == 0) pause();
  clock_speed = 50;
}

int clock_gettime(clockid_t clock_id, struct timespec* tp) {
  int (*get_time)(clockid_t, struct timespec*) = dlsym(RTLD_NEXT, "clock_gettime");
  const int status = get_time(clock_id, tp);
  if (status == 0 && clock_id == CLOCK_MONOTONIC) {
    const int64_t nanoseconds = (int64_t)tp->tv_nsec * clock_speed;
    tp->tv_sec = tp->tv_sec * clock_speed + nanoseconds / 1000000000;
    tp->tv_nsec = nanoseconds % 1000000000;
  }
  return status;
}

int poll(struct pollfd* fds, nfds_t nfds, int timeout) {
  int (*poll_descriptors)(struct pollfd*, nfds_t, int) = dlsym(RTLD_NEXT, "poll");
  return poll_descriptors(fds, nfds, timeout > 0 ? timeout / clock_speed : timeout);
}

int av_probe_input_buffer2(AVIOContext* pb, const AVInputFormat** fmt, const char* url,
                           void* logctx, unsigned int offset, unsigned int max_probe_size) {
  if (strstr(url, "/crash.wav") != NULL) abort();
  while (strstr(url, "/hang.wav") != NULL) pause();
  int (*probe_input)(AVIOContext*, const AVInputFormat**, const char*, void*, unsigned int,
                     unsigned int) = dlsym(RTLD_NEXT, "av_probe_input_buffer2");
  return probe_input(pb, fmt, url, logctx, offset, max_probe_size);
}
