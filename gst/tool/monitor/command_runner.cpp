// Runs the command of --exec for each alarm, without waiting for it.
#include "tool/monitor/command_runner.hpp"

#include <gio/gio.h>
#include <unistd.h>

#include <atomic>

#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

// Commands that never end must not exhaust the system's processes.
constexpr int max_running_count = 2000;
std::atomic<int> running_count = 0;

void report_failure(GError* error) {
  console::print_error(fmt::format("--exec: {}", GlibPtr<GError>(error)->message));
}

void handle_exit(GObject* process, GAsyncResult* result, gpointer /*data*/) {
  --running_count;
  if (GError* error = nullptr;
      !g_subprocess_wait_check_finish(G_SUBPROCESS(process), result, &error))
    report_failure(error);
}

}  // namespace

void start_alarm_command(const std::string& command, const MonitorEvent& event) {
  if (running_count >= max_running_count) {
    console::print_error(
        fmt::format("--exec: not started, since {} commands are still running", max_running_count));
    return;
  }
  const std::unique_ptr<GSubprocessLauncher, decltype(&g_object_unref)> launcher(
      g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE), g_object_unref);
  // The monitor's standard output has only events.
  g_subprocess_launcher_take_stdout_fd(launcher.get(), dup(STDERR_FILENO));
  for (const auto& [key, value] : event.items()) {
    const std::string name =
        "EARMARK_" + std::string(GlibString(g_ascii_strup(key.c_str(), -1)).get());
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    g_subprocess_launcher_setenv(launcher.get(), name.c_str(), text.c_str(), TRUE);
  }
  GError* error = nullptr;
  GSubprocess* process = g_subprocess_launcher_spawn(launcher.get(), &error, "/bin/sh", "-c",
                                                     command.c_str(), nullptr);
  if (process == nullptr) return report_failure(error);
  ++running_count;
  g_subprocess_wait_check_async(process, nullptr, handle_exit, nullptr);
  g_object_unref(process);
}

}  // namespace earmark::tool
