// `earmark info MODEL` prints a model's classes, recipe and weight hashes.
#include <fmt/ranges.h>

#include "base/algorithms.hpp"
#include "engine/model_loader.hpp"
#include "features/frame_features.hpp"
#include "model/event_model.hpp"
#include "tool/output/console.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {
namespace {

void print_line(const std::string& heading, const std::string& text) {
  console::print_result(fmt::format("{:12}{}\n", heading, text));
}

std::string format_settings(const Settings& recipe, const ParameterSpecs& parameters,
                            const std::string& excluded_key = "") {
  std::string text;
  for (const ParameterSpec& parameter : parameters) {
    if (!recipe.has_key(parameter.name) || parameter.type == ValueType::text ||
        parameter.name == excluded_key)
      continue;
    text += fmt::format(" {}={}", parameter.name, to_string(recipe.get_value(parameter.name)));
  }
  return text;
}

void print_weights(const Weights& weights) {
  const std::size_t weight_count = sum_values(
      weights.get_tensors(), [](const auto& entry) { return entry.second->values.size(); });
  print_line("weights", fmt::format("{}, SHA-256 {}", weight_count, weights.compute_hash()));
}

void print_event_model(const EventModel& model) {
  print_line("events", fmt::format("{}", fmt::join(model.get_classes(), ", ")));
  print_line("embedding", fmt::format("{} features", model.get_embedding_size()));
  print_weights(model.get_weights());
}

void print_class_model(const SharedModel& model) {
  const Settings& recipe = model->get_recipe();
  print_line("classes", fmt::format("{}", fmt::join(model->get_classes(), ", ")));

  const auto print_stage = [&](const auto& registry) {
    print_line(registry.get_key(),
               recipe.get_text(registry.get_key()) +
                   format_settings(recipe, registry.get_parameters(), registry.get_key()));
  };
  for (const FeatureKind kind : stage_output_kinds) print_stage(get_stage_registry(kind));
  print_stage(get_classifier_registry());
  print_line("smoothing", "hmm" + format_settings(recipe, describe_settings<SmoothingSettings>()));

  print_line("clip", fmt::format("{} features", model->get_clip_format().get_feature_count()));
  print_weights(model->get_weights());
  if (uses_network(recipe))
    print_line("network", fmt::format("SHA-256 {} (weights in feature caps)",
                                      compute_network_hash(model->get_weights())));
  if (const auto description = model->format_rules(); !description.empty())
    console::print_result('\n' + description);
}

bool run_info(const Arguments& arguments) {
  const std::string& name = arguments.positional_arguments.front();
  if (find_model_tier(name) == ResultTier::events) {
    print_event_model(*load_event_model(name));
  } else {
    print_class_model(load_model(name));
  }
  return true;
}

const bool is_registered = register_subcommand({
    .name = "info",
    .summary = "Show a model's classes and recipe",
    .positional_name = "MODEL",
    .positional_help = "A built-in model's name, or a file",
    .get_options = [] { return ParameterSpecs{}; },
    .run = run_info,
});

}  // namespace
}  // namespace earmark::tool
