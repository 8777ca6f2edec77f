// Loads sceneswitch's programmes from the property `programmes` or `programme-file`.
#pragma once

#include <mutex>

#include "base/settings_table.hpp"
#include "formats/programmes.hpp"

namespace earmark::gst {

struct ProgrammeSource {
  std::string text =
      "speech-in-quiet: identity; speech-in-noise: noisereduce; music: identity; "
      "noise: noisereduce ! volume volume=0.5";
  std::string file_path = {};

  static SettingsTable<ProgrammeSource> make_table() {
    return {
        {"programmes", &ProgrammeSource::text,
         "LABEL: FILTER, or LABEL +DELAY: FILTER, separated by semicolons"},
        {"programme-file", &ProgrammeSource::file_path,
         "A key file of programmes, instead of programmes"},
    };
  }
  bool operator==(const ProgrammeSource&) const = default;
};

/// Reads a file again only if its path changes, or after invalidate_cache(). Thread-safe.
class ProgrammeLoader {
 public:
  Programmes load_programmes(const ProgrammeSource& source) {
    if (source.file_path.empty()) return parse_programmes(source.text);
    if (source.text != ProgrammeSource{}.text) {
      throw Error("programmes={:?} and programme-file={:?} are both set, expected only one",
                  source.text, source.file_path);
    }
    const std::scoped_lock lock(mutex_);
    if (source.file_path != cached_path_) {
      cached_programmes_ = read_programmes(source.file_path);
      cached_path_ = source.file_path;
    }
    return cached_programmes_;
  }

  void invalidate_cache() {
    const std::scoped_lock lock(mutex_);
    cached_path_.clear();
  }

 private:
  std::mutex mutex_;
  std::string cached_path_;
  Programmes cached_programmes_;
};

}  // namespace earmark::gst
