// The options of the sound event detector in a command that has --events.
#pragma once

#include "engine/event_engine.hpp"

namespace earmark::tool {

/// Each is null unless the user gave it.
struct EventOverrides {
  std::optional<std::string> model = {};
  std::optional<double> threshold = {};
  std::optional<Duration> min_gap = {};

  bool implies_events() const { return model || threshold || min_gap; }

  static SettingsTable<EventOverrides> make_table() {
    using S = EventOverrides;
    return {{&S::model, make_prefixed_event_parameter("model")},
            {&S::threshold, make_prefixed_event_parameter("threshold")},
            {&S::min_gap, make_prefixed_event_parameter("min-gap")}};
  }
};

}  // namespace earmark::tool
