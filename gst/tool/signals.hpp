// Signal handling: stopping a stream, and removing temporary files.
#pragma once

#include <atomic>
#include <exception>
#include <filesystem>

namespace earmark::tool {

/// Thrown to cancel the remaining work after a stop request. Only main() catches it.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

/// From now on, a fatal signal removes every TemporaryPath before it ends the process. While a
/// StreamScope exists, the first SIGINT or SIGTERM only makes is_stop_requested() true.
void install_signal_handlers();

bool is_stop_requested();
/// Safe in a signal handler.
void request_stop();

/// Exists while a pipe or a URL is being read, which a user ends with Ctrl-C.
class StreamScope {
 public:
  StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();
};

/// A unique, hidden path. Any file there is removed by the destructor, or by a fatal signal.
class TemporaryPath {
 public:
  explicit TemporaryPath(const std::filesystem::path& directory);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::atomic<const char*>* registry_slot_ = nullptr;
};

}  // namespace earmark::tool
