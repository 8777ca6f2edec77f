// The registry of subcommands, and the arguments that a subcommand receives.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/settings_table.hpp"

namespace earmark::tool {

constexpr const char* media_input_help = "Audio or video files, URLs, or - for standard input";

struct Arguments {
  std::vector<std::string> positional_arguments;
  Settings options;  ///< only those that the user gave

  bool has_any_option(const ParameterSpecs& candidates) const {
    return options.select_keys(candidates) != Settings{};
  }

  /// Throws "--<name> <reason>" if the user gave any of `rejected_options`.
  void reject_options(const ParameterSpecs& rejected_options, std::string_view reason) const {
    for (const ParameterSpec& option : rejected_options) {
      if (options.has_key(option.name)) throw Error("--{} {}", option.name, reason);
    }
  }
};

/// Throws if `value`, that of the option `name`, is empty.
inline void require_option(std::string_view name, const std::string& value) {
  if (value.empty()) throw Error("--{} is required", name);
}

/// Subcommand::get_options for a subcommand whose options are those of one struct.
template <typename Options>
ParameterSpecs describe_options() {
  return describe_settings<Options>();
}

/// Each registers itself in its own file: `const bool is_registered = register_subcommand({...});`
struct Subcommand {
  std::string name;
  std::string summary;
  std::string positional_name = {};  ///< ends in "..." if the argument may be repeated
  std::string positional_help = {};
  bool requires_positional = true;
  ParameterSpecs (*get_options)();
  /// Returns false if it has printed an error. It may also throw.
  bool (*run)(const Arguments&);
  /// An option that may be repeated. Its values are joined with commas.
  std::string list_option_name = {};
};

inline std::vector<Subcommand>& get_subcommands() {
  static std::vector<Subcommand> subcommands;
  return subcommands;
}

inline bool register_subcommand(const Subcommand& subcommand) {
  get_subcommands().push_back(subcommand);
  return true;
}

}  // namespace earmark::tool
