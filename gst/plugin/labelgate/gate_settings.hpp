// The properties of labelgate.
#pragma once

#include "base/settings_table.hpp"

namespace earmark::gst {

enum class GateMode { drop = 0, duck = 1 };

struct GateSettings {
  std::string labels = "speech";
  GateMode mode = GateMode::drop;
  Duration pre_roll = std::chrono::milliseconds{300};
  Duration post_roll = std::chrono::milliseconds{300};
  std::string splitmuxsink_name;
  double attenuation_db = 15;
  Duration attack = std::chrono::milliseconds{100};
  Duration release = std::chrono::milliseconds{500};
  Duration max_size_time = std::chrono::seconds{30};
  std::size_t max_size_bytes = std::size_t{1} << 30U;
  bool post_messages = true;

  static SettingsTable<GateSettings> make_table() {
    using namespace std::chrono_literals;
    using S = GateSettings;
    return {
        {"labels", &S::labels,
         "The classes and sound events that open the gate, separated by commas"},
        {"mode",
         &S::mode,
         "What the gate does",
         {{GateMode::drop, "drop",
           "Drop the other time from all streams, with contiguous timestamps"},
          {GateMode::duck, "duck", "Attenuate the other audio streams while the gate is open"}}},
        {"pre-roll", &S::pre_roll, {0s, 600s}, "Time by which the gate opens before a label"},
        {"post-roll", &S::post_roll, {0s, 3600s}, "Time for which it stays open after a label"},
        {"splitmuxsink", &S::splitmuxsink_name,
         "The name of a splitmuxsink that starts a new file each time the gate opens"},
        {"attenuation", &S::attenuation_db, {0, 120}, "With mode=duck, the attenuation in dB"},
        {"attack", &S::attack, {1ms, 60s}, "With mode=duck, the duration of the fade down"},
        {"release", &S::release, {1ms, 60s}, "With mode=duck, the duration of the fade up"},
        {"max-size-time",
         &S::max_size_time,
         {1s, 3600s},
         "Maximum duration queued for each stream"},
        {"max-size-bytes",
         &S::max_size_bytes,
         {1U << 20U, 4'294'967'295},
         "Maximum number of bytes queued for each stream"},
        {"post-messages", &S::post_messages, "Post each opening and closing on the bus"},
    };
  }
};

}  // namespace earmark::gst
