// Signal handling: stopping a stream, and removing temporary files.
#include "tool/signals.hpp"

#include <glib.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"

namespace earmark::tool {
namespace {

// A signal handler may use lock-free atomics, but no lock or allocator.
std::atomic<bool> stop_requested = false;
std::atomic<bool> is_terminating = false;
std::atomic<int> stream_count = 0;
std::array<std::atomic<const char*>, 4096> temporary_paths{};

void handle_signal(int signal_number) {
  const bool is_stop_signal = signal_number == SIGINT || signal_number == SIGTERM;
  if (is_stop_signal && stream_count > 0 && !stop_requested.exchange(true)) return;
  is_terminating = true;
  for (const auto& slot : temporary_paths) {
    if (const char* path = slot; path != nullptr) unlink(path);
  }
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

/// While the handler runs on another thread, no path may be added or freed.
void block_if_terminating() {
  while (is_terminating) pause();
}

}  // namespace

void install_signal_handlers() {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGXCPU}) {
    struct sigaction action {};
    sigaction(signal_number, nullptr, &action);
    // nohup ignores SIGHUP. A shell ignores SIGINT for a background job, which still needs it.
    if (action.sa_handler == SIG_IGN && signal_number != SIGINT) continue;
    action.sa_handler = handle_signal;
    action.sa_flags = SA_RESTART;
    sigaction(signal_number, &action, nullptr);
  }
}

bool is_stop_requested() { return stop_requested; }

void request_stop() { stop_requested = true; }

StreamScope::StreamScope() { ++stream_count; }

StreamScope::~StreamScope() { --stream_count; }

TemporaryPath::TemporaryPath(const std::filesystem::path& directory)
    : path_(directory /
            fmt::format(".earmark-{:08x}{:08x}.partial", g_random_int(), g_random_int())) {
  for (auto& slot : temporary_paths) {
    if (const char* expected = nullptr; slot.compare_exchange_strong(expected, path_.c_str())) {
      registry_slot_ = &slot;
      block_if_terminating();
      return;
    }
  }
  throw Error("more than {} output files are open", temporary_paths.size());
}

TemporaryPath::~TemporaryPath() {
  unlink(path_.c_str());
  *registry_slot_ = nullptr;
  block_if_terminating();
}

}  // namespace earmark::tool
