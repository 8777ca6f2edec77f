// Serves the monitor's Prometheus metrics.
#pragma once

#include <prometheus/exposer.h>

#include "tool/monitor/stream_monitor.hpp"

namespace earmark::tool {

class MetricsServer {
 public:
  /// `address` is ADDRESS:PORT, or only the port for the loopback. Throws if it cannot be bound.
  MetricsServer(const std::string& address, const StreamMonitors& monitors);

 private:
  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace earmark::tool
