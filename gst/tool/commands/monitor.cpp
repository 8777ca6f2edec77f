// `earmark monitor SOURCE...` logs the labels, alarms and outages of live streams until it is
// stopped.
#include <sys/resource.h>

#include <csignal>

#include "common/element_type.hpp"
#include "common/labelled_stream.hpp"
#include "tool/monitor/batch_worker.hpp"
#include "tool/monitor/command_runner.hpp"
#include "tool/monitor/log_writer.hpp"
#include "tool/monitor/metrics_server.hpp"
#include "tool/signals.hpp"

namespace earmark::tool {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration tick_interval = 100ms;
// A crash or a power failure loses the sum of these two from the index, and the audio in the
// classifier.
constexpr Duration open_row_interval = 4s;
constexpr Duration commit_interval = 1s;
constexpr Duration source_stop_timeout = 2s;
constexpr Duration output_stop_timeout = 10s;

struct MonitorOptions {
  std::string config_path;
  StreamOptions stream;
  std::string command;
  std::optional<std::string> metrics_address;
  std::string index_path;

  static SettingsTable<MonitorOptions> make_table() {
    using S = MonitorOptions;
    return {
        {"config", &S::config_path, "A file of streams, each with its own options"},
        &S::stream,
        {"exec", &S::command,
         "A shell command to run when an alarm triggers or clears. It gets EARMARK_STREAM, "
         "EARMARK_TYPE, EARMARK_RULE, EARMARK_TIME, EARMARK_SINCE and EARMARK_DURATION"},
        {"metrics", &S::metrics_address,
         "Serve Prometheus metrics on ADDRESS:PORT, or on the loopback's PORT"},
        {"db", &S::index_path, "An index to log to, for search and report"},
    };
  }
};

/// The elements are linked into the command, and take precedence over an installed plugin's.
void initialise_gstreamer() {
  gst_init(nullptr, nullptr);
  // It has the rank of avdec_mp3, which takes three times as long.
  if (GstElementFactory* mp3_decoder = gst_element_factory_find("mpg123audiodec")) {
    gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(mp3_decoder), GST_RANK_PRIMARY);
    gst_object_unref(mp3_decoder);
  }
  if (g_type_from_name("Gstaudioalarm") != 0) return;  // The registry scan has loaded the plugin.
  gst::register_label_meta_and_tags();
  gst::register_element_factories(nullptr);
}

/// Each stream needs about ten descriptors, and the usual soft limit is 1024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

void print_events(const std::vector<MonitorEvent>& events) {
  std::string text;
  for (const MonitorEvent& event : events)
    text += event.dump(-1, ' ', false, MonitorEvent::error_handler_t::replace) + '\n';
  console::print_result(text);
}

class Monitor {
 public:
  explicit Monitor(const Arguments& arguments)
      : options_(parse_settings<MonitorOptions>(arguments.options)) {
    for (const StreamConfig& config : read_stream_configs(arguments, options_.config_path)) {
      try {
        streams_.push_back(std::make_unique<StreamMonitor>(
            config, StreamTracker::Outputs{std::bind_front(&Monitor::write_event, this),
                                           std::bind_front(&Monitor::write_row, this)}));
      } catch (const Error& error) {
        throw Error("{}: {}", config.name, redact_source_text(error.what()));
      }
    }
    if (options_.metrics_address) metrics_server_.emplace(*options_.metrics_address, streams_);
    if (!options_.index_path.empty()) log_writer_.emplace(options_.index_path);
  }

  /// Returns after SIGINT or SIGTERM, or when standard output fails.
  void run_until_stopped() {
    for (const auto& stream : streams_) stream->start_thread();
    for (Clock::time_point next_row_time = Clock::now();
         !is_stop_requested() && !print_worker_.wait_for_thread(Clock::now() + tick_interval);) {
      while (g_main_context_iteration(nullptr, FALSE)) continue;
      for (const auto& stream : streams_) stream->get_tracker().check_input_timeout();
      if (Clock::now() < next_row_time) continue;
      next_row_time = Clock::now() + open_row_interval;
      for (const auto& stream : streams_) stream->get_tracker().write_open_rows();
    }
  }

  /// Writes the remaining results. Returns false if it has printed an error.
  bool finish_outputs() {
    for (const auto& stream : streams_) stream->request_stop();
    const Clock::time_point source_deadline = Clock::now() + source_stop_timeout;
    bool has_blocked_thread = false;
    for (const auto& stream : streams_) {
      has_blocked_thread |= !stream->wait_for_thread(source_deadline);
      stream->get_tracker().finish_stream();
    }
    command_worker_.request_stop();
    print_worker_.request_stop();
    log_worker_.request_stop();
    const Clock::time_point deadline = Clock::now() + output_stop_timeout;
    const bool is_log_finished = log_worker_.wait_for_thread(deadline);
    if (!is_log_finished || !command_worker_.wait_for_thread(deadline) ||
        !print_worker_.wait_for_thread(deadline)) {
      // The console's lock may be held by a blocked write.
      g_printerr("earmark: the last results are lost, since %s\n",
                 is_log_finished ? "nothing reads the output" : "the index is locked");
      std::_Exit(EXIT_FAILURE);
    }
    print_worker_.rethrow_exception();
    log_worker_.rethrow_exception();
    const bool success = !log_writer_ || !log_writer_->has_failed();
    // The destructors would wait for a source that is blocked.
    if (has_blocked_thread) std::_Exit(success ? EXIT_SUCCESS : EXIT_FAILURE);
    return success;
  }

 private:
  void write_event(const MonitorEvent& event) {
    print_worker_.push_item(event);
    if (!options_.command.empty() && event.contains("rule")) command_worker_.push_item(event);
  }

  void write_row(const StreamLogRow& row) {
    if (log_writer_) log_worker_.push_item(row);
  }

  void start_commands(const std::vector<MonitorEvent>& events) const {
    for (const MonitorEvent& event : events) start_alarm_command(options_.command, event);
  }

  MonitorOptions options_;
  std::optional<LogWriter> log_writer_;
  BatchWorker<MonitorEvent> print_worker_{print_events, 0s};
  BatchWorker<MonitorEvent> command_worker_{std::bind_front(&Monitor::start_commands, this), 0s};
  BatchWorker<StreamLogRow> log_worker_{[this](const auto& rows) {
                                          if (log_writer_) log_writer_->write_rows(rows);
                                        },
                                        commit_interval};
  StreamMonitors streams_;
  std::optional<MetricsServer> metrics_server_;
};

bool run_monitor(const Arguments& arguments) {
  const StreamScope stream_scope;
  std::signal(SIGPIPE, SIG_IGN);  // A server that closes its socket must not end the process.
  raise_descriptor_limit();
  initialise_gstreamer();
  Monitor monitor(arguments);
  // A repeated signal must not lose the last results. finish_outputs() has its own timeouts.
  for (const int signal_number : {SIGINT, SIGTERM})
    std::signal(signal_number, [](int) { request_stop(); });
  monitor.run_until_stopped();
  return monitor.finish_outputs();
}

const bool is_registered = register_subcommand({
    .name = "monitor",
    .summary = "Log the labels, alarms and outages of live streams, and reconnect indefinitely",
    .positional_name = "SOURCE...",
    .positional_help = "URLs, or gst-launch fragments such as \"alsasrc device=hw:1\"",
    .requires_positional = false,
    .get_options = describe_options<MonitorOptions>,
    .run = run_monitor,
    .list_option_name = "alarm",
});

}  // namespace
}  // namespace earmark::tool
