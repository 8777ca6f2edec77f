// Runs the command of --exec for each alarm, without waiting for it.
#pragma once

#include "tool/monitor/stream_tracker.hpp"

namespace earmark::tool {

/// Runs `command` with /bin/sh. Each field of `event` is an environment variable, such as
/// EARMARK_RULE. Failures are printed, from the default GMainContext. Thread-safe.
void start_alarm_command(const std::string& command, const MonitorEvent& event);

}  // namespace earmark::tool
