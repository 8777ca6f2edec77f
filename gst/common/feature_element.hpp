// The implementation of `auditoryspectrum`, `framefeatures` and `clipfeatures`.
#pragma once

#include "common/input_stream.hpp"
#include "common/model_cache.hpp"
#include "common/output_stream.hpp"
#include "model/feature_extractor.hpp"

namespace earmark::gst {

/// Runs the stages of a recipe from the kind of its input up to `Config::output_kind`, and pushes
/// the resulting rows.
///
/// The recipe comes from the properties. Each setting that they omit comes from the first of these
/// that exists: the reference recipe (see find_reference_recipe()), the first caps that downstream
/// allows, `Config::fallback_recipe`, and the parameter's default.
class FeatureElement final : public Element {
 public:
  struct Config {
    FeatureKind output_kind;
    /// Whether the element has the properties in get_reference_parameters().
    bool has_reference_recipe = false;
    /// If set, it replaces a default recipe that selects no frame features.
    std::optional<Settings> fallback_recipe = {};
  };

  /// `recipe` and `model`
  static ParameterSpecs get_reference_parameters();

  FeatureElement(GstElement* element, Config config)
      : Element(element), config_(std::move(config)) {}

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override;
  bool handle_sink_event(GstPtr<GstEvent> event) override;
  bool handle_sink_query(GstQuery* query) override;
  void open() override { model_cache_.invalidate_cache(); }
  void validate_settings(const Settings& properties) override;
  void stop() override { input_.stop_stream(); }

 private:
  void finish_range();
  bool needs_restart();
  void start_range();
  void push_rows();

  void on_property_changed(const std::string& name) override;
  /// Whether upstream already computes the default recipe, and so will send no new caps.
  bool is_input_negotiated(const Settings& properties, const FeatureType& input_type);
  FeatureType negotiate_output_type(const Settings& properties, const FeatureType& input_type);
  Settings get_default_recipe(const Settings& properties);
  Settings query_downstream_recipe() const;
  /// Returns the recipe that `recipe` names, or else that of find_model(), or else one that suits
  /// `features`. Null if there is none.
  std::optional<Settings> find_reference_recipe(const Settings& properties);
  /// Returns the model that `model` names, or else that of an element downstream, or else null.
  SharedModel find_model(const Settings& properties);
  /// Throws if `model` is set, but cannot be loaded.
  void validate_model_property(const Settings& properties);
  /// If `recipe` uses a network, returns the weights of find_model(), or else of the default model.
  Weights get_network_weights(const Settings& properties, const Settings& recipe);

  Config config_;
  ModelCache model_cache_{*this};
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { output_.reset(); }}};
  OutputStream output_{*this};
  FeatureType output_type_;
  std::unique_ptr<Engine> engine_;  ///< passes mono samples, or the input's rows, to extractor_
  std::unique_ptr<FeatureExtractor> extractor_;
  RowBuffer pending_rows_;
  std::size_t pushed_row_count_ = 0;
};

}  // namespace earmark::gst
