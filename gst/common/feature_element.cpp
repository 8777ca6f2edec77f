// The implementation of `auditoryspectrum`, `framefeatures` and `clipfeatures`.
#include "common/feature_element.hpp"

#include "common/model_query.hpp"
#include "engine/sample_engine.hpp"
#include "features/frame_features.hpp"
#include "model/named_recipes.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark::gst {
namespace {

/// The properties that are not keys of a recipe.
struct FeatureElementSettings {
  std::string model;
  std::size_t channel = 0;

  static SettingsTable<FeatureElementSettings> make_table() {
    return {{&FeatureElementSettings::model, make_model_parameter("")},
            {&FeatureElementSettings::channel, make_channel_parameter()}};
  }
};

}  // namespace

ParameterSpecs FeatureElement::get_reference_parameters() {
  return {make_recipe_name_parameter({"none", "Follow the model", 0}), make_model_parameter("")};
}

GstFlowReturn FeatureElement::chain(GstPtr<GstBuffer> buffer) {
  output_.clear_flow_status();
  if (input_.is_reverse_playback())
    return output_.replace_with_gap(buffer.get(), input_.get_reader());

  input_.prepare_range(buffer.get(), input_.is_started() && needs_restart());
  input_.analyse_buffer(buffer.get());
  if (pending_rows_.is_empty()) output_.push_preroll_gap_once(input_.get_start_pts());
  push_rows();
  return output_.get_flow_status();
}

bool FeatureElement::handle_sink_event(GstPtr<GstEvent> event) {
  // start_range() pushes the feature caps in place of the input's.
  return !input_.handle_event(event.get()) || GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS ||
         output_.push_event(std::move(event));
}

// Tells the feature elements upstream to follow the reference recipe too.
bool FeatureElement::handle_sink_query(GstQuery* query) {
  if (!Element::handle_sink_query(query)) return false;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return true;
  const Settings properties = get_settings();
  if (const auto recipe = find_reference_recipe(properties)) {
    const Weights weights = get_network_weights(properties, *recipe);
    for (const FeatureKind kind : {FeatureKind::spectrum, FeatureKind::frames})
      prioritise_caps(query, FeatureType::from_recipe(*recipe, weights, kind).to_caps().get());
  }
  return true;
}

void FeatureElement::validate_settings(const Settings& properties) {
  validate_model_property(properties);
  const std::optional<BufferReader> reader = input_.read_current_caps();
  if (!reader) return;
  const FeatureType& input_type = reader->get_feature_type();
  const FeatureType output_type = negotiate_output_type(
      properties, is_input_negotiated(properties, input_type) ? input_type : FeatureType{});
  input_.validate_engine(SampleEngine(get_sample_rate_hz(output_type.recipe),
                                      parse_settings<FeatureElementSettings>(properties).channel,
                                      nullptr));
  if (const SharedModel model = query_downstream_model(get_src_pad())) {
    output_type.require_equal(
        FeatureType::from_recipe(model->get_recipe(), model->get_weights(), config_.output_kind));
  }
  const auto output_caps = output_type.to_caps();
  if (gst_caps_is_empty(
          adopt_ref(gst_pad_peer_query_caps(get_src_pad(), output_caps.get())).get())) {
    throw Error("downstream does not accept features with other settings, such as width={}, hop={}",
                output_type.format.column_count, output_type.format.hop.count());
  }
}

void FeatureElement::finish_range() {
  extractor_->drain();
  pending_rows_.append(extractor_->get_output(config_.output_kind));
  push_rows();
}

bool FeatureElement::needs_restart() {
  const bool has_settings_changed = consume_settings_change();
  if (!has_settings_changed && !gst_pad_check_reconfigure(get_src_pad())) return false;
  // If the new recipe needs different input too, wait for upstream to send new caps.
  const Settings properties = get_settings();
  const FeatureType& input_type = input_.get_reader().get_feature_type();
  if (!has_settings_changed && !is_input_negotiated(properties, input_type)) return false;
  try {
    return negotiate_output_type(properties, input_type) != output_type_ || has_settings_changed;
  } catch (const Error& error) {
    LOG_ELEMENT(*this, INFO, "waiting for new caps, since {}", error.what());
    return false;
  }
}

void FeatureElement::start_range() {
  consume_settings_change();
  gst_pad_check_reconfigure(get_src_pad());
  const Settings properties = get_settings();
  const BufferReader& reader = input_.get_reader();
  output_type_ = negotiate_output_type(properties, reader.get_feature_type());
  const Settings& recipe = output_type_.recipe;
  const Weights weights = get_network_weights(properties, recipe);
  if (!reader.is_audio())
    reader.get_feature_type().require_equal(
        FeatureType::from_recipe(recipe, weights, reader.get_kind()));
  extractor_ =
      std::make_unique<FeatureExtractor>(recipe, weights, reader.get_kind(), config_.output_kind);
  pending_rows_ = RowBuffer(output_type_.format.column_count);
  pushed_row_count_ = 0;
  engine_ = std::make_unique<SampleEngine>(
      get_sample_rate_hz(recipe), parse_settings<FeatureElementSettings>(properties).channel,
      [this](FloatSpan values) {
        extractor_->push(values);
        pending_rows_.append(extractor_->get_output(config_.output_kind));
      });
  input_.set_engine(*engine_);
  set_latency(engine_->get_input_latency() + extractor_->get_latency());
  output_.set_caps(output_type_.to_caps().get());
}

void FeatureElement::push_rows() {
  if (pending_rows_.is_empty()) return;
  auto buffer = make_buffer(pending_rows_.get_values());
  const std::size_t first_row_index =
      std::exchange(pushed_row_count_, pushed_row_count_ + pending_rows_.get_row_count());
  input_
      .to_pts_range(hops_to_duration(first_row_index, output_type_.format.hop),
                    hops_to_duration(pushed_row_count_, output_type_.format.hop))
      .set_buffer_timestamps(buffer.get());
  if (first_row_index == 0) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  pending_rows_.clear();
  output_.push_buffer(std::move(buffer));
}

void FeatureElement::on_property_changed(const std::string& name) {
  if (name == "model" || name == "recipe" || name == "features")
    gst_pad_push_event(get_sink_pad(), gst_event_new_reconfigure());
}

bool FeatureElement::is_input_negotiated(const Settings& properties,
                                         const FeatureType& input_type) {
  return get_default_recipe(properties)
             .select_keys(get_stage_parameters(FeatureKind::audio, input_type.kind))
             .merge_defaults(input_type.recipe) == input_type.recipe;
}

FeatureType FeatureElement::negotiate_output_type(const Settings& properties,
                                                  const FeatureType& input_type) {
  const Settings recipe = resolve_stage_settings(input_type.kind, config_.output_kind, properties,
                                                 get_default_recipe(properties))
                              .merge_defaults(input_type.recipe);
  return FeatureType::from_recipe(recipe, get_network_weights(properties, recipe),
                                  config_.output_kind);
}

Settings FeatureElement::get_default_recipe(const Settings& properties) {
  validate_model_property(properties);
  const Settings recipe = find_reference_recipe(properties).value_or(query_downstream_recipe());
  return recipe.has_key(get_frame_feature_registry().get_key())
             ? recipe
             : config_.fallback_recipe.value_or(recipe);
}

Settings FeatureElement::query_downstream_recipe() const {
  const auto template_caps = adopt_ref(gst_pad_get_pad_template_caps(get_src_pad()));
  const auto peer_caps = adopt_ref(gst_pad_peer_query_caps(get_src_pad(), nullptr));
  const auto common_caps = adopt_ref(
      gst_caps_intersect_full(peer_caps.get(), template_caps.get(), GST_CAPS_INTERSECT_FIRST));
  return gst_caps_is_empty(common_caps.get())
             ? Settings{}
             : parse_caps_recipe(gst_caps_get_structure(common_caps.get(), 0));
}

std::optional<Settings> FeatureElement::find_reference_recipe(const Settings& properties) {
  if (!config_.has_reference_recipe) return std::nullopt;
  const SharedModel model = find_named_recipe(properties) ? nullptr : find_model(properties);
  return model ? model->get_recipe() : infer_recipe(properties);
}

SharedModel FeatureElement::find_model(const Settings& properties) {
  const std::string name = parse_settings<FeatureElementSettings>(properties).model;
  return name.empty() ? query_downstream_model(get_src_pad()) : model_cache_.try_get_model(name);
}

void FeatureElement::validate_model_property(const Settings& properties) {
  const std::string name = parse_settings<FeatureElementSettings>(properties).model;
  if (!name.empty()) model_cache_.get_model(name);
}

Weights FeatureElement::get_network_weights(const Settings& properties, const Settings& recipe) {
  if (!uses_network(recipe)) return Weights{};
  const SharedModel model = find_model(properties);
  return (model && uses_network(model->get_recipe()) ? model : load_model("default"))
      ->get_weights();
}

}  // namespace earmark::gst
