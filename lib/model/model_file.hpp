// The model file: a safetensors container (docs/models.md).
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "base/weights.hpp"

namespace earmark {

constexpr std::size_t max_class_count = 200;

/// Throws unless there are from `min_count` to `max_class_count` distinct names, each one line of
/// UTF-8.
void check_class_names(const std::vector<std::string>& names, std::size_t min_count);

struct ModelFile {
  static constexpr int format_version = 1;
  static constexpr std::size_t max_file_bytes = std::size_t{256} << 20U;

  /// Throws if `bytes` is truncated or malformed, or has the wrong checksum. Built-in models skip
  /// `verify_checksum`, which takes longer than analysing a short recording.
  static ModelFile parse(std::string_view bytes, bool verify_checksum = true);
  static ModelFile from_file(const std::filesystem::path& path);
  /// Throws if the result could not be loaded: it is too large, or a weight is not finite.
  std::string serialise() const;

  /// The whole recipe of a model of sound events. Any other recipe has no `tier`.
  static Settings make_event_recipe() { return {{"tier", "events"}}; }
  bool is_event_model() const { return recipe.has_key("tier"); }

  Settings recipe;
  std::vector<std::string> classes;
  Weights weights;
};

}  // namespace earmark
