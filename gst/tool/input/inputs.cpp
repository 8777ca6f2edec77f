// Turns a command's positional arguments into inputs, and reads them in parallel.
#include "tool/input/inputs.hpp"

#include <map>

#include "base/algorithms.hpp"
#include "base/text.hpp"

namespace earmark::tool {
namespace {

std::vector<Input> make_inputs(const std::vector<std::string>& positional_arguments) {
  std::vector<Input> inputs;
  std::map<std::string, std::size_t> url_counts;
  for (const std::string& argument : positional_arguments) {
    Input& input = inputs.emplace_back(make_input(argument));
    input.argument_index = inputs.size() - 1;
    // Redaction makes URLs equal if they differ only in their queries.
    if (const std::size_t url_count = input.location.is_url() ? ++url_counts[input.name] : 1;
        url_count > 1)
      input.name += fmt::format(" ({})", url_count);
  }
  const auto stems =
      make_stems_unique(transform_to<std::vector<std::string>>(inputs, &Input::stem));
  for (std::size_t index = 0; index < inputs.size(); ++index) inputs[index].stem = stems[index];
  return inputs;
}

}  // namespace

Input make_input(const std::string& location) {
  const media::Location parsed_location(location);
  return {parsed_location, parsed_location.get_display_name(), parsed_location.get_stem()};
}

// Some file systems ignore letter case.
std::vector<std::string> make_stems_unique(std::vector<std::string> stems) {
  std::map<std::string, std::size_t> use_counts;
  for (const auto& stem : stems) use_counts[casefold_text(stem)] = 0;
  for (auto& stem : stems) {
    std::size_t& use_count = use_counts[casefold_text(stem)];
    if (++use_count == 1) continue;
    while (use_counts.contains(casefold_text(fmt::format("{}-{}", stem, use_count)))) ++use_count;
    stem = fmt::format("{}-{}", stem, use_count);
    use_counts[casefold_text(stem)] = 1;
  }
  return stems;
}

bool feed_engine(const std::string& location, Engine& engine) {
  return TrackSelection().read_input(make_input(location),
                                     [&](InputPass& pass) { pass.feed_engines({&engine}); });
}

bool read_inputs(const Arguments& arguments, const InputOptions& options,
                 const PassCallback& process_pass) {
  const TrackSelection selection(options.tracks);
  if (std::ranges::count(arguments.positional_arguments, "-") > 1)
    throw Error("the input - is given more than once, but standard input can be read only once");
  const std::vector<Input> inputs = make_inputs(arguments.positional_arguments);
  return run_ordered_jobs(inputs.size(), [&](std::size_t index) {
    return selection.read_input(inputs[index], process_pass);
  });
}

}  // namespace earmark::tool
