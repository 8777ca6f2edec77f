// sceneswitch: plays a labelled stream through the programme for its label, and then a limiter.
//
// Its message has timestamp, stream-time, running-time and duration, in nanoseconds, and:
//
//     sceneswitch  each switch, for the time of its fade   label, previous, forced
//
//     gst-launch-1.0 autoaudiosrc ! audioclassifier model=scenes ! sceneswitch ! autoaudiosink
#include <fmt/ranges.h>

#include <ranges>

#include "base/label_names.hpp"
#include "common/filter_adapter.hpp"
#include "common/label_structure_builder.hpp"
#include "common/settings_snapshot.hpp"
#include "effects/limiter.hpp"
#include "plugin/sceneswitch/programme_loader.hpp"
#include "plugin/sceneswitch/programme_mixer.hpp"
#include "segmentation/programme_selector.hpp"

namespace earmark::gst {
namespace {

using namespace std::chrono_literals;

/// A programme whose label starts with this is selected only through `programme`.
constexpr const char* manual_label_prefix = "manual-";

struct SwitchSettings {
  std::string forced_label;
  double smoothing = 4;
  Duration hold = 3s;
  Duration fade = 300ms;
  bool post_messages = true;

  static SettingsTable<SwitchSettings> make_table() {
    using S = SwitchSettings;
    return {
        {"programme", &S::forced_label,
         "The label of a programme to force; empty to follow the scene"},
        {"smoothing",
         &S::smoothing,
         {0, 1000},
         "Evidence needed for a switch, in log odds times seconds"},
        {"hold", &S::hold, {0s, 600s}, "Minimum time between two switches"},
        {"fade", &S::fade, {1ms, 60s}, "Length of a cross-fade"},
        {"post-messages", &S::post_messages, "Post each switch on the bus"},
    };
  }
};

struct SceneSwitchSettings {
  ProgrammeSource source;
  SwitchSettings switching;
  LimiterSettings limiter;

  static SettingsTable<SceneSwitchSettings> make_table() {
    using S = SceneSwitchSettings;
    return {
        &S::source,
        &S::switching,
        &S::limiter,
    };
  }
};

std::string join_programme_labels(const Programmes& programmes) {
  return fmt::to_string(fmt::join(programmes | std::views::transform(&Programme::label), ", "));
}

/// Returns programmes.size() if no programme has `label`.
std::size_t find_programme_index(const Programmes& programmes, std::string_view label) {
  return std::ranges::find(
             programmes, make_label_key(label),
             [](const Programme& programme) { return make_label_key(programme.label); }) -
         programmes.begin();
}

/// Returns null if no programme is forced. Throws if `programmes` lack the forced one.
std::optional<std::size_t> find_forced_index(const Programmes& programmes,
                                             const SwitchSettings& settings) {
  if (settings.forced_label.empty()) return std::nullopt;
  const std::size_t index = find_programme_index(programmes, settings.forced_label);
  if (index == programmes.size()) {
    throw Error("programme is {:?}, but must be one of: {}", settings.forced_label,
                join_programme_labels(programmes));
  }
  return index;
}

class SceneSwitch : public Element {
 public:
  explicit SceneSwitch(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback())
      return output_.replace_with_gap(buffer.get(), input_.get_reader());

    const bool needs_restart =
        input_.is_started() && !settings_.try_apply_changes([this] { apply_runtime_settings(); });
    input_.prepare_range(buffer.get(), needs_restart);
    select_programme(buffer.get());
    return adapter_.filter_buffer(std::move(buffer));
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    return !input_.handle_event(event.get()) || output_.push_event(std::move(event));
  }

  void drain() override { input_.finish_range(); }

  void open() override { programme_loader_.invalidate_cache(); }

  void validate_settings(const Settings& properties) override {
    const auto settings = parse_settings<SceneSwitchSettings>(properties);
    const Programmes programmes = programme_loader_.load_programmes(settings.source);
    find_forced_index(programmes, settings.switching);
    const std::optional<BufferReader> reader = input_.read_current_caps();
    const auto current_settings = parse_settings<SceneSwitchSettings>(get_settings());
    if (!reader) {
      for (const Programme& programme : programmes) const FilterChain validated_chain(programme);
      return;
    }
    const Limiter validated_limiter(reader->get_audio_format(), settings.limiter);
    const bool has_new_source = settings.source != current_settings.source;
    if (has_new_source)
      const ProgrammeMixer validated_mixer(programmes, 0, reader->get_float_info());
    if (has_new_source ||
        settings.switching.forced_label != current_settings.switching.forced_label)
      require_selectable_programmes(programmes, settings);
    if (settings.switching.forced_label.empty() &&
        !current_settings.switching.forced_label.empty() && !meta_reader_.has_read_meta() &&
        !query_upstream_labels(get_sink_pad()))
      throw Error("programme is empty, but no audioclassifier or vad is upstream");
  }

  void stop() override {
    input_.stop_stream();
    mixer_.reset();
    meta_reader_.reset();
    reset_selection();
  }

 private:
  void finish_range() {
    limiter_->push(mixer_->drain(), adapter_.get_output_rows());
    limiter_->drain(adapter_.get_output_rows());
    adapter_.push_output_rows();
  }

  /// The selector is kept across ranges, so that a dropout does not change the programme.
  void start_range() {
    settings_.reload_all();
    adapter_.start_range([this](FloatSpan samples) {
      limiter_->push(mixer_->push(samples, adapter_.get_input_buffer()),
                     adapter_.get_output_rows());
    });
    load_programmes();
    if (!active_index_) require_selectable_programmes(programmes_, *settings_);
    if (!selector_) selector_ = std::make_unique<ProgrammeSelector>(programmes_.size());
    fallback_index_ = find_programme_index(programmes_, wildcard_label);
    forced_index_ = find_forced_index(programmes_, settings_->switching);
    programme_index_cache_.clear();
    const BufferReader& reader = input_.get_reader();
    const GstAudioInfo& info = reader.get_audio_info();
    const float quantisation_step =
        GST_AUDIO_INFO_IS_FLOAT(&info) ? 0 : std::ldexp(1.0F, 1 - GST_AUDIO_INFO_DEPTH(&info));
    limiter_ =
        std::make_unique<Limiter>(reader.get_audio_format(), settings_->limiter, quantisation_step);
    mixer_.reset();  // The previous filters are stopped before the new ones start.
    mixer_ =
        std::make_unique<ProgrammeMixer>(programmes_, get_target_index(), reader.get_float_info());
    set_latency(
        reader.frames_to_duration(mixer_->get_delay_frames() + limiter_->get_delay_frames()));
  }

  void load_programmes() {
    Programmes programmes = programme_loader_.load_programmes(settings_->source);
    if (programmes == programmes_) return;
    programmes_ = std::move(programmes);
    LOG_ELEMENT(*this, INFO, "loaded programmes {}", join_programme_labels(programmes_));
    reset_selection();
  }

  /// A misspelt label would silently select `*`, whose output may be much louder.
  void require_selectable_programmes(const Programmes& programmes,
                                     const SceneSwitchSettings& settings) {
    const auto upstream_labels = query_upstream_labels(get_sink_pad());
    if (!upstream_labels || settings.source == ProgrammeSource{}) return;
    const auto forced_index = find_forced_index(programmes, settings.switching);
    for (std::size_t index = 0; index < programmes.size(); ++index) {
      const std::string& label = programmes[index].label;
      if (index != forced_index && label != wildcard_label &&
          !make_label_key(label).starts_with(manual_label_prefix))
        require_upstream_label(*upstream_labels, label, "there is a programme for");
    }
  }

  void reset_selection() {
    selector_.reset();
    active_index_.reset();
  }

  void apply_runtime_settings() {
    limiter_->update_settings(settings_->limiter);
    forced_index_ = find_forced_index(programmes_, settings_->switching);
  }

  std::size_t get_target_index() const {
    return forced_index_.value_or(selector_->get_selected_index().value_or(fallback_index_));
  }

  /// Passes the scores in the label meta of `buffer` to the selector, and follows its result.
  void select_programme(GstBuffer* buffer) {
    const GstStructure* meta =
        forced_index_ ? meta_reader_.read_optional_meta(buffer)
                      : meta_reader_.read_meta(buffer, "sceneswitch", ", or set programme");
    if (update_probabilities(meta)) {
      const BufferReader& reader = input_.get_reader();
      selector_->push(probabilities_, reader.frames_to_duration(reader.count_frames(buffer)),
                      {settings_->switching.smoothing, settings_->switching.hold});
    }
    if (get_target_index() != active_index_) switch_programme(get_target_index());
  }

  /// Sums the scores in `meta` for each programme. The score of silence is ignored unless it has a
  /// programme, since every scene has pauses. Returns whether the sum of the rest exceeds 0.5.
  bool update_probabilities(const GstStructure* meta) {
    probabilities_.assign(programmes_.size(), 0);
    float total_probability = 0;
    const std::size_t known_label_count = programme_index_cache_.size();
    for_each_score(meta, [&](std::string_view label, double score) {
      auto match = programme_index_cache_.find(label);
      if (match == programme_index_cache_.end())
        match =
            programme_index_cache_.emplace(label, find_programme_index(programmes_, label)).first;
      const bool has_programme = match->second < programmes_.size();
      if (!has_programme && label == silence_label) return;
      probabilities_[has_programme ? match->second : fallback_index_] += static_cast<float>(score);
      total_probability += static_cast<float>(score);
    });
    // A label that has not occurred before may come from a new model upstream.
    if (programme_index_cache_.size() > known_label_count)
      warn_on_error(get_gst_element(),
                    [&] { require_selectable_programmes(programmes_, *settings_); });
    return total_probability > 0.5F;
  }

  void switch_programme(std::size_t programme_index) {
    mixer_->select_programme(programme_index, input_.get_reader().get_audio_format().count_frames(
                                                  settings_->switching.fade));
    const std::optional<std::size_t> previous_index = std::exchange(active_index_, programme_index);
    const GstClockTime start = input_.to_pts_range(adapter_.get_output_position(), {}).start;
    LOG_ELEMENT(*this, DEBUG, "switch to programme {} at {:.3f} s",
                programmes_[programme_index].label, to_seconds(to_duration(start)));
    if (!settings_->switching.post_messages) return;
    LabelStructureBuilder(
        "sceneswitch", input_.get_gst_segment(),
        {start, start + (previous_index ? to_clock_time(settings_->switching.fade) : 0)})
        .set_string("label", programmes_[programme_index].label)
        .set_string("previous", previous_index ? programmes_[*previous_index].label : "")
        .set_boolean("forced", forced_index_.has_value())
        .post_message(get_gst_element());
  }

  /// A change of `programmes` or `programme-file` restarts the filters.
  SettingsSnapshot<SceneSwitchSettings> settings_{
      *this,
      {"programme", "smoothing", "hold", "fade", "post-messages", "limiter", "ceiling",
       "full-scale"}};
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { adapter_.reset(); }}};
  OutputStream output_{*this};
  FilterAdapter adapter_{input_, output_};
  std::unique_ptr<ProgrammeMixer> mixer_;
  std::unique_ptr<Limiter> limiter_;

  ProgrammeLoader programme_loader_;
  Programmes programmes_;
  std::map<std::string, std::size_t, std::less<>> programme_index_cache_;
  AlignedFloatVector probabilities_;  ///< of each programme
  std::unique_ptr<ProgrammeSelector> selector_;
  std::size_t fallback_index_ = 0;  ///< of the programme `*`
  std::optional<std::size_t> forced_index_;
  std::optional<std::size_t> active_index_;
  LabelMetaReader meta_reader_;
};

const bool is_registered = register_element({
    .name = "sceneswitch",
    .long_name = "Scene switch",
    .classification = "Filter/Effect/Audio",
    .description = "Plays audio through the programme for its label, and a limiter",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<SceneSwitchSettings>(); },
    .factory = make_element<SceneSwitch>,
});

}  // namespace
}  // namespace earmark::gst
