// Serves the monitor's Prometheus metrics.
#include "tool/monitor/metrics_server.hpp"

#include <prometheus/metric_family.h>

#include "base/parse_number.hpp"

namespace earmark::tool {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

const float min_level_power = db_to_power(-120);

class StatusCollector : public prometheus::Collectable {
 public:
  explicit StatusCollector(const StreamMonitors& monitors) : monitors_(monitors) {}

  std::vector<MetricFamily> Collect() const override {
    MetricFamily up{"earmark_up", "1 while audio arrives.", MetricType::Gauge, {}};
    MetricFamily label{"earmark_label", "1 for the current label.", MetricType::Gauge, {}};
    MetricFamily label_time{
        "earmark_label_seconds_total", "Time with each label.", MetricType::Counter, {}};
    MetricFamily alarm{
        "earmark_alarm_active", "1 while an alarm is active.", MetricType::Gauge, {}};
    MetricFamily alarm_count{
        "earmark_alarms_total", "Alarms that have triggered.", MetricType::Counter, {}};
    MetricFamily event{
        "earmark_sound_event_active", "1 during a sound event.", MetricType::Gauge, {}};
    MetricFamily event_count{
        "earmark_sound_events_total", "Sound events that have started.", MetricType::Counter, {}};
    MetricFamily event_time{"earmark_sound_event_seconds_total",
                            "Time with each sound event.",
                            MetricType::Counter,
                            {}};
    MetricFamily reconnections{
        "earmark_reconnections_total", "Attempts to reconnect.", MetricType::Counter, {}};
    MetricFamily level{"earmark_level_dbfs", "RMS level over about 1 s.", MetricType::Gauge, {}};
    for (const auto& monitor : monitors_) {
      const auto add_sample = [&](MetricFamily& family, auto value,
                                  std::vector<prometheus::ClientMetric::Label> labels = {}) {
        prometheus::ClientMetric& metric = family.metric.emplace_back();
        labels.insert(labels.begin(), {"stream", monitor->get_name()});
        metric.label = std::move(labels);
        metric.gauge.value = metric.counter.value = static_cast<double>(value);
      };
      const StreamStatus status = monitor->get_tracker().get_status();
      add_sample(up, status.is_online);
      add_sample(reconnections, status.reconnection_count);
      if (status.is_online)
        add_sample(level, 10 * std::log10(std::max(status.power, min_level_power)));
      for (const auto& [name, duration] : status.label_durations) {
        add_sample(label, name == status.label, {{"label", name}});
        add_sample(label_time, to_seconds(duration), {{"label", name}});
      }
      for (const auto& [name, alarm_status] : status.alarms) {
        add_sample(alarm, alarm_status.start_unix_time.has_value(), {{"rule", name}});
        add_sample(alarm_count, alarm_status.trigger_count, {{"rule", name}});
      }
      for (const auto& [name, event_status] : status.sound_events) {
        add_sample(event, event_status.is_active, {{"label", name}});
        add_sample(event_count, event_status.start_count, {{"label", name}});
        add_sample(event_time, to_seconds(event_status.total_duration), {{"label", name}});
      }
    }
    std::vector families{up, label, label_time, alarm, alarm_count, reconnections, level};
    if (!event.metric.empty()) families.insert(families.end(), {event, event_count, event_time});
    return families;
  }

 private:
  const StreamMonitors& monitors_;
};

/// Without an address, the library would listen on every interface.
std::string make_listening_address(const std::string& text) {
  const std::size_t colon_index = text.rfind(':');
  const bool has_colon = colon_index != std::string::npos;
  const std::string host = has_colon ? text.substr(0, colon_index) : "";
  const auto port = parse_number<std::uint16_t>(has_colon ? text.substr(colon_index + 1) : text);
  if (!port || *port == 0 || host.find_first_of(", +") != std::string::npos)
    throw Error("--metrics is {:?}, expected PORT or ADDRESS:PORT, with a port from 1 to 65535",
                text);
  return fmt::format("{}:{}", host.empty() ? "127.0.0.1" : host, *port);
}

}  // namespace

MetricsServer::MetricsServer(const std::string& address, const StreamMonitors& monitors)
    : collector_(std::make_shared<StatusCollector>(monitors)) {
  const std::string listening_address = make_listening_address(address);
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(listening_address);
  } catch (const std::runtime_error&) {
    throw Error(
        "--metrics: cannot listen on {}: the port is in use or reserved, or the address is not "
        "this host's",
        listening_address);
  }
  exposer_->RegisterCollectable(collector_);
}

}  // namespace earmark::tool
