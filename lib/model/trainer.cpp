// Training of a model from labelled clips.
#include "model/trainer.hpp"

#include "base/label_names.hpp"
#include "features/frame_features.hpp"

namespace earmark {
namespace {

void add_tensors(TensorMap& destination, const std::string& prefix, TensorMap tensors) {
  for (auto& [name, tensor] : tensors)
    destination[fmt::format("{}.{}", prefix, name)] = std::move(tensor);
}

std::vector<std::string> validate_classes(std::vector<std::string> classes) {
  check_class_names(classes, Model::min_class_count);
  return classes;
}

TensorMap copy_network_tensors(const Settings& recipe, const Weights& source_weights) {
  TensorMap network_tensors;
  if (!uses_network(recipe)) return network_tensors;
  for (const auto& [name, tensor] : source_weights.get_tensors()) {
    if (name.starts_with(get_frame_feature_registry().get_key() + '.'))
      network_tensors[name] = *tensor;
  }
  return network_tensors;
}

}  // namespace

Trainer::Trainer(const Settings& requested_settings, std::vector<std::string> classes,
                 const Weights& source_weights)
    : requested_settings_(requested_settings),
      recipe_(resolve_recipe(requested_settings)),
      silence_energy_(db_to_power(SmoothingSettings{}.resolve_defaults(recipe_).silence_floor_db)),
      classes_(validate_classes(std::move(classes))),
      network_tensors_(copy_network_tensors(recipe_, source_weights)),
      examples_(compute_classifier_dimensions(recipe_, source_weights, classes_.size())),
      limits_(recipe_, examples_.get_dimensions(),
              ModelFile{recipe_, classes_, Weights(network_tensors_)}.serialise().size()) {}

bool Trainer::add_clip(FloatSpan clip, TrainingSet::Origin origin) {
  const bool is_audible = get_row_energy(clip) >= silence_energy_;
  const bool is_usable =
      (is_audible || classes_[origin.label] == silence_label) &&
      std::ranges::all_of(clip, [](float value) { return std::isfinite(value); });
  if (!is_usable) return false;
  limits_.check_clip_count(examples_.get_example_count() + 1);
  try {
    examples_.add_example(get_row_features(clip), origin);
  } catch (const std::bad_alloc&) {
    throw limits_.make_out_of_memory_error();
  }
  return true;
}

Trainer::TrainingResult Trainer::train_model(unsigned seed,
                                             const ProgressCallback& on_progress) const {
  for (std::size_t label = 0; label < classes_.size(); ++label) {
    if (std::ranges::count(examples_.origins, label, &TrainingSet::Origin::label) == 0) {
      throw Error(
          "class {:?} has no usable clips: its audio is under silence-floor, or could not be read",
          classes_[label]);
    }
  }
  const std::size_t max_sample_count =
      get_classifier_registry().find_method(recipe_).factory.max_example_count;
  limits_.check_fit(examples_.get_example_count(),
                    get_balanced_sample_size(examples_, max_sample_count));
  try {
    return fit_model(seed, on_progress);
  } catch (const std::bad_alloc&) {
    throw limits_.make_out_of_memory_error();
  }
}

Trainer::TrainingResult Trainer::fit_model(unsigned seed,
                                           const ProgressCallback& on_progress) const {
  const ClassifierFactory& factory = get_classifier_registry().find_method(recipe_).factory;
  TrainingSet sample = draw_balanced_sample(examples_, factory.max_example_count, seed);
  TensorMap tensors = network_tensors_;
  if (factory.requires_scaling)
    add_tensors(tensors, "scaler",
                standardise_vectors(sample.vectors, sample.get_dimensions().get_frame_size()));

  const auto make_phase_callback = [&](double start_fraction) -> ProgressCallback {
    return [&on_progress, start_fraction](double fraction) {
      if (on_progress) on_progress(start_fraction + 0.45 * fraction);
    };
  };
  const Settings recipe =
      search_hyperparameters(requested_settings_,
                             draw_balanced_sample(sample, max_search_example_count, seed),
                             make_phase_callback(0))
          .merge_defaults(recipe_);
  std::optional<ValidationResult> validation;
  if (const auto folds = FoldAssignment::from_examples(sample)) {
    validation = {cross_validate({recipe}, sample, *folds, make_phase_callback(0.45)).front(),
                  folds->has_split_files};
  }
  add_tensors(tensors, "classifier", factory.fit(recipe, sample, seed));
  return {Model({recipe, classes_, Weights(std::move(tensors))}), sample.get_example_count(),
          validation};
}

}  // namespace earmark
