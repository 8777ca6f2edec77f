// labelgate: gates any streams by the labels of one audio stream, or ducks other audio under it.
//
// The labelled audio passes from `sink` to `src`, and each other stream from `sink_N` to `src_N`.
//
//     labelgate  each opening and closing   open, running-time, output-running-time
//
//     gst-launch-1.0 uridecodebin uri=file:///talk.mkv name=in ! vad ! labelgate name=gate !
//         queue ! autoaudiosink  in. ! gate.sink_0  gate.src_0 ! queue ! autovideosink
//
// A buffer's path: PadPair::chain -> ItemParser -> Gate::add_item -> GateSelector -> GateTimeline
// -> GateQueue, and then, in the source pad's own thread, Gate::wait_for_output ->
// PadPair::push_item.
#include <map>
#include <set>

#include "base/text.hpp"
#include "common/pad_helpers.hpp"
#include "common/upstream_labels.hpp"
#include "formats/programmes.hpp"
#include "plugin/labelgate/pad_pair.hpp"

namespace earmark::gst {
namespace {

class LabelGate : public Element {
 public:
  using Element::Element;

  GstPad* request_sink_pad(const char* name) override {
    std::unique_lock lock(pad_mutex_);
    guint index = other_pads_.empty() ? 0 : other_pads_.rbegin()->first + 1;
    guint64 named_index = 0;
    if (name != nullptr && g_str_has_prefix(name, "sink_") &&
        g_ascii_string_to_unsigned(name + 5, 10, 0, G_MAXINT, &named_index, nullptr))
      index = static_cast<guint>(named_index);
    if (other_pads_.contains(index)) return nullptr;
    const auto make_pad = [&](const std::string& prefix) {
      return gst_pad_new_from_template(
          gst_element_get_pad_template(get_gst_element(), (prefix + "%u").c_str()),
          (prefix + std::to_string(index)).c_str());
    };
    const auto pads = other_pads_[index] = PadPair::create(
        *this, gate_, make_pad("sink_"), make_pad("src_"), make_callbacks(/*is_labelled=*/false));
    lock.unlock();  // Handlers of `pad-added` may request another pad.
    gst_element_add_pad(get_gst_element(), pads->get_src_pad());
    gst_element_add_pad(get_gst_element(), pads->get_sink_pad());
    return pads->get_sink_pad();
  }

  void release_sink_pad(GstPad* pad) override {
    std::unique_lock lock(pad_mutex_);
    const auto entry = std::ranges::find(
        other_pads_, pad, [](const auto& candidate) { return candidate.second->get_sink_pad(); });
    if (entry == other_pads_.end()) return;
    const auto node = other_pads_.extract(entry);
    lock.unlock();
    node.mapped()->remove_pads();
  }

 private:
  PadPair::Callbacks make_callbacks(bool is_labelled) {
    PadPair::Callbacks callbacks{
        .process_output =
            [this, is_labelled](GateItem& item, GainRamp& gain_ramp) {
              request_new_files();
              if (!is_labelled) duck_audio(item, gain_ramp);
            },
        .report_change = std::bind_front(&LabelGate::report_change, this),
        .adjust_latency = std::bind_front(&LabelGate::add_label_latency, this),
        .is_retimed = [this] { return is_dropping(); }};
    if (is_labelled) {
      callbacks.read_selection = std::bind_front(&LabelGate::read_selection, this);
      callbacks.on_range_start = [this] {
        needs_label_check_ = has_selection_ && has_event_labels_;
      };
    }
    return callbacks;
  }

  void validate_settings(const Settings& properties) override {
    const auto settings = parse_settings<GateSettings>(properties);
    if (std::ranges::count(split_and_trim(settings.labels, ','), "") > 0)
      throw Error("labels is {:?}, expected labels separated by commas", settings.labels);
    if (settings.pre_roll >= settings.max_size_time / 2) {
      throw Error("pre-roll is {} s, but must be less than half of max-size-time ({} s)",
                  to_seconds(settings.pre_roll), to_seconds(settings.max_size_time));
    }
    if (!settings.splitmuxsink_name.empty() && settings.mode != GateMode::drop)
      throw Error("splitmuxsink is {:?}, which requires mode=drop", settings.splitmuxsink_name);
    if (!is_streaming()) return;
    if (settings.mode != get_gate_settings()->mode)
      throw Error("mode can change only in the states NULL and READY");
    require_upstream_labels(settings);
    find_splitmuxsink(settings);
  }

  void on_property_changed(const std::string& name) override {
    {
      const std::scoped_lock lock(settings_mutex_);
      settings_ = std::make_shared<GateSettings>(parse_settings<GateSettings>(get_settings()));
      gate_.set_settings(*settings_);
    }
    if (name == "pre-roll" && is_streaming()) post_latency_message();
  }

  void post_latency_message() {
    gst_element_post_message(get_gst_element(),
                             gst_message_new_latency(GST_OBJECT(get_gst_element())));
  }

  void stop() override {
    labelled_pads_->stop_stream();
    const std::scoped_lock lock(pad_mutex_);
    for (const auto& [index, pads] : other_pads_) pads->stop_stream();
    meta_reader_ = {};
    has_selection_ = false;
    event_delay_ = {};
    set_splitmuxsink(nullptr);
  }

  std::shared_ptr<const GateSettings> get_gate_settings() const {
    const std::scoped_lock lock(settings_mutex_);
    return settings_;
  }

  bool is_dropping() const { return get_gate_settings()->mode == GateMode::drop; }

  /// A misspelt label would silently keep the gate closed.
  void require_upstream_labels(const GateSettings& settings) const {
    const UpstreamLabels upstream_labels(get_sink_pad());
    for (const std::string& label : upstream_labels.split_list(settings.labels))
      upstream_labels.require_label(label, "labels has");
  }

  /// Returns null if the property `splitmuxsink` is empty.
  GstPtr<GstElement> find_splitmuxsink(const GateSettings& settings) const {
    const std::string& name = settings.splitmuxsink_name;
    if (name.empty()) return nullptr;
    const auto pipeline = find_pipeline(get_gst_element());
    auto sink = adopt_ref(GST_IS_BIN(pipeline.get())
                              ? gst_bin_get_by_name(GST_BIN(pipeline.get()), name.c_str())
                              : nullptr);
    if (!sink || g_signal_lookup("split-at-running-time", G_OBJECT_TYPE(sink.get())) == 0)
      throw SettingsError("splitmuxsink is {:?}, but no splitmuxsink has that name", name);
    return sink;
  }

  void set_splitmuxsink(GstPtr<GstElement> sink) {
    const std::scoped_lock lock(splitmuxsink_mutex_);
    splitmuxsink_ = std::move(sink);
  }

  /// Divides the property `labels` into classes and sound events.
  void load_selection() {
    const auto settings = parse_settings<GateSettings>(get_settings());
    require_upstream_labels(settings);
    set_splitmuxsink(find_splitmuxsink(settings));
    const UpstreamLabels upstream_labels(get_sink_pad());
    std::vector<std::string> event_labels;
    selected_keys_.clear();
    for (const std::string& label : upstream_labels.split_list(settings.labels)) {
      if (const auto event_label = upstream_labels.find_event_label(label)) {
        event_labels.push_back(*event_label);
      } else {
        selected_keys_.push_back(make_label_key(label));
      }
    }
    has_event_labels_ = !event_labels.empty();
    gate_.set_event_labels(std::move(event_labels));
    has_selection_ = true;
    has_missing_label_ = false;
  }

  /// A detector starts a range when its model or labels change. Warns once while a label is
  /// missing.
  void reload_selection() {
    try {
      load_selection();
    } catch (const Error&) {
      if (!std::exchange(has_missing_label_, true)) warn_on_error(get_gst_element(), [] { throw; });
    }
  }

  void update_event_delay() {
    const Duration delay = has_event_labels_ ? gate_.get_event_delay() : Duration{};
    if (std::exchange(event_delay_, delay) == delay) return;
    post_latency_message();
    warn_on_error(get_gst_element(), [&] {
      const auto settings = get_gate_settings();
      if (delay + settings->pre_roll < settings->max_size_time) return;
      throw Error(
          "max-size-time is {} s, but sound events need pre-roll plus {:.1f} s, and may be cut",
          to_seconds(settings->max_size_time), to_seconds(delay));
    });
  }

  /// Returns whether the class of the next buffer of the labelled stream opens the gate.
  bool read_selection(GstBuffer* buffer) {
    if (consume_settings_change() || !has_selection_) load_selection();
    if (std::exchange(needs_label_check_, false)) reload_selection();
    update_event_delay();
    if (selected_keys_.empty()) return false;
    const GstStructure* meta = meta_reader_.read_meta(buffer, "labelgate", event_detector_hint);
    if (meta != nullptr && get_label_name(meta) != label_) {
      label_ = get_label_name(meta);
      label_key_ = make_label_key(label_);
      // A label that has not occurred before may come from a new model upstream.
      if (known_labels_.insert(label_).second)
        warn_on_error(get_gst_element(), [&] { require_upstream_labels(*get_gate_settings()); });
    }
    return std::ranges::count(selected_keys_, label_key_) > 0;
  }

  /// The lock keeps another stream from pushing the new file's first buffer before the request.
  void request_new_files() {
    // splitmuxsink splits at the first key frame from a time, and timestamps are rounded.
    constexpr std::chrono::milliseconds tolerance{2};
    const std::scoped_lock lock(splitmuxsink_mutex_);
    if (!splitmuxsink_) return;
    for (const Duration output_time : gate_.pull_opening_times()) {
      if (output_time == Duration{}) continue;
      g_signal_emit_by_name(splitmuxsink_.get(), "split-at-running-time",
                            to_clock_time(output_time - tolerance));
    }
  }

  void report_change(const GateTimeline::Change& change) {
    LOG_ELEMENT(*this, DEBUG, "{} at {:.3f} s", change.is_open ? "open" : "closed",
                to_seconds(change.time));
    if (!get_gate_settings()->post_messages) return;
    GstStructure* fields = gst_structure_new(
        "labelgate", "open", G_TYPE_BOOLEAN, static_cast<gboolean>(change.is_open), "running-time",
        G_TYPE_UINT64, to_clock_time(change.time), "output-running-time", G_TYPE_UINT64,
        to_clock_time(is_dropping() ? change.output_time : change.time), nullptr);
    gst_element_post_message(get_gst_element(),
                             gst_message_new_element(GST_OBJECT(get_gst_element()), fields));
  }

  void duck_audio(GateItem& item, GainRamp& gain_ramp) const {
    if (!item.format->audio_reader) return;
    const auto settings = get_gate_settings();
    if (settings->mode != GateMode::duck) return;
    const double ducked_gain = std::sqrt(db_to_power(-settings->attenuation_db));
    // If attenuation is set to 0 while audio is ducked, the gain must still rise.
    const double gain_change = ducked_gain < 1 ? 1 - ducked_gain : 1;
    gain_ramp.apply_ramp(
        item.buffer, item.format->audio_reader->get_audio_info(),
        item.is_selected ? ducked_gain : 1,
        gain_change / to_seconds(item.is_selected ? settings->attack : settings->release));
  }

  /// A stream waits for the labels, and so is live if they are.
  void add_label_latency(GstQuery* query) {
    gate_.update_latencies();
    const std::optional<Duration> decision_latency = gate_.get_live_decision_latency();
    if (!decision_latency) return;
    gboolean is_live = FALSE;
    GstClockTime min_latency = 0;
    GstClockTime max_latency = 0;
    gst_query_parse_latency(query, &is_live, &min_latency, &max_latency);
    const bool has_max_latency = is_live && GST_CLOCK_TIME_IS_VALID(max_latency);
    gst_query_set_latency(
        query, TRUE, std::max(is_live ? min_latency : 0, to_clock_time(*decision_latency)),
        has_max_latency ? max_latency + to_clock_time(get_gate_settings()->max_size_time)
                        : GST_CLOCK_TIME_NONE);
  }

  mutable std::mutex settings_mutex_;
  std::shared_ptr<const GateSettings> settings_ = std::make_shared<GateSettings>();
  std::mutex splitmuxsink_mutex_;
  GstPtr<GstElement> splitmuxsink_;
  Gate gate_{*this};
  std::shared_ptr<PadPair> labelled_pads_ = PadPair::create(
      *this, gate_, get_sink_pad(), get_src_pad(), make_callbacks(/*is_labelled=*/true));
  std::mutex pad_mutex_;
  std::map<guint, std::shared_ptr<PadPair>> other_pads_;

  // These belong to the input thread of the labelled stream.
  LabelMetaReader meta_reader_;
  bool has_selection_ = false;
  bool has_event_labels_ = false;
  bool needs_label_check_ = false;
  bool has_missing_label_ = false;
  Duration event_delay_{};
  std::vector<std::string> selected_keys_;  ///< of the classes
  std::set<std::string> known_labels_;
  std::string label_;
  std::string label_key_;
};

const bool is_registered = register_element({
    .name = "labelgate",
    .long_name = "Label gate",
    .classification = "Filter/Generic",
    .description = "Passes or attenuates streams by the labels of one audio stream",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<GateSettings>(); },
    .factory = make_element<LabelGate>,
    .has_request_pads = true,
});

}  // namespace
}  // namespace earmark::gst
