// auditoryscope: audio in; video of its scrolling auditory spectrogram and its labels out.
//
// The labels are those of an audioclassifier or vad upstream, or else the default model's.
//
//     gst-launch-1.0 autoaudiosrc ! auditoryscope ! videoconvert ! autovideosink
#include "common/input_stream.hpp"
#include "common/output_stream.hpp"
#include "common/settings_snapshot.hpp"
#include "engine/model_loader.hpp"
#include "engine/sample_engine.hpp"
#include "model/feature_extractor.hpp"
#include "plugin/auditoryscope/scope_painter.hpp"
#include "segmentation/labeller.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark::gst {
namespace {

using namespace std::chrono_literals;

struct ScopeSettings {
  Duration visible_duration = 8s;
  std::size_t channel = 0;

  static SettingsTable<ScopeSettings> make_table() {
    return {{"duration", &ScopeSettings::visible_duration, {1s, 60s}, "The visible duration"},
            {&ScopeSettings::channel, make_channel_parameter()}};
  }
};

class AuditoryScope : public Element {
 public:
  using Element::Element;

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback())
      return output_.replace_with_gap(buffer.get(), input_.get_reader());

    input_.prepare_range(buffer.get(), input_.is_started() && needs_restart());
    const GstStructure* meta = get_label_meta(buffer.get());
    // A buffer with no meta, such as one that a resampler drains, keeps the previous label.
    analysis_->has_upstream_labels = analysis_->has_upstream_labels || meta != nullptr;
    if (meta != nullptr) analysis_->label = parse_label(meta);
    input_.analyse_buffer(buffer.get());  // This calls analyse_samples().
    output_.push_preroll_gap_once(input_.get_start_pts());
    return output_.get_flow_status();
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    // start_range() pushes the video caps in place of the input's.
    return !input_.handle_event(event.get()) || GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS ||
           output_.push_event(std::move(event));
  }

  void validate_settings(const Settings& properties) override {
    input_.validate_engine(
        SampleEngine(16000, parse_settings<ScopeSettings>(properties).channel, nullptr));
  }

  void stop() override { input_.stop_stream(); }

 private:
  struct VideoFormat {
    int width = 1280;
    int height = 720;
    int fps_numerator = 30;
    int fps_denominator = 1;

    Duration frames_to_duration(std::size_t frame_count) const {
      return to_duration(
          gst_util_uint64_scale(frame_count, fps_denominator * GST_SECOND, fps_numerator));
    }
    bool operator==(const VideoFormat&) const = default;
  };

  struct AnalysisState {
    FeatureExtractor spectrum_extractor;
    ScopePainter painter;
    FeatureExtractor clip_extractor;
    Labeller labeller;
    Label label = {};
    bool has_upstream_labels = false;
    std::size_t column_count = 0;
    std::size_t video_frame_count = 0;
  };

  /// Returns the format nearest to VideoFormat's defaults that downstream allows, and its caps.
  std::pair<VideoFormat, GstPtr<GstCaps>> negotiate_video_format() const {
    const auto template_caps = adopt_ref(gst_pad_get_pad_template_caps(get_src_pad()));
    auto caps = adopt_ref(
        gst_caps_make_writable(gst_pad_peer_query_caps(get_src_pad(), template_caps.get())));
    if (gst_caps_is_empty(caps.get()))
      throw Error("downstream does not accept video/x-raw with format=BGRx: add videoconvert");
    VideoFormat video_format;
    GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
    gst_structure_fixate_field_nearest_int(structure, "width", video_format.width);
    gst_structure_fixate_field_nearest_int(structure, "height", video_format.height);
    gst_structure_fixate_field_nearest_fraction(structure, "framerate", video_format.fps_numerator,
                                                video_format.fps_denominator);
    gst_structure_get_int(structure, "width", &video_format.width);
    gst_structure_get_int(structure, "height", &video_format.height);
    gst_structure_get_fraction(structure, "framerate", &video_format.fps_numerator,
                               &video_format.fps_denominator);
    return {video_format, adopt_ref(gst_caps_fixate(caps.release()))};
  }

  bool needs_restart() {
    return consume_settings_change() || (gst_pad_check_reconfigure(get_src_pad()) &&
                                         negotiate_video_format().first != video_format_);
  }

  void start_range() {
    settings_.reload_all();
    const auto [video_format, caps] = negotiate_video_format();
    video_format_ = video_format;
    const Settings recipe = resolve_stage_settings(FeatureKind::audio, FeatureKind::spectrum, {});
    FeatureExtractor spectrum_extractor(recipe, Weights{}, FeatureKind::audio,
                                        FeatureKind::spectrum);
    std::vector<double> band_centres_hz;
    for (const Column& column : spectrum_extractor.get_columns())
      band_centres_hz.push_back(column.centre_hz);
    ScopePainter painter(
        band_centres_hz,
        duration_to_hops_ceil(settings_->visible_duration,
                              spectrum_extractor.get_format(FeatureKind::spectrum).hop));
    const SharedModel model = load_model("default");
    analysis_ = std::make_unique<AnalysisState>(
        AnalysisState{std::move(spectrum_extractor), std::move(painter),
                      FeatureExtractor(model->get_recipe(), model->get_weights(),
                                       FeatureKind::audio, FeatureKind::clips),
                      Labeller(model, {})});
    engine_ =
        std::make_unique<SampleEngine>(get_sample_rate_hz(recipe), settings_->channel,
                                       [this](FloatSpan samples) { analyse_samples(samples); });
    input_.set_engine(*engine_);
    set_latency(engine_->get_input_latency() + analysis_->spectrum_extractor.get_latency() +
                video_format_.frames_to_duration(1));
    output_.set_caps(caps.get());
  }

  void analyse_samples(FloatSpan samples) {
    if (!analysis_->has_upstream_labels) {
      Labeller::Output output;
      analysis_->clip_extractor.push(samples);
      analysis_->labeller.push(analysis_->clip_extractor.get_output(FeatureKind::clips), output);
      for (std::size_t i = 0; const Decision& decision : output.decisions) {
        analysis_->label = {analysis_->labeller.get_labels()[decision.label_index],
                            output.get_scores(i++)[decision.label_index]};
      }
    }
    analysis_->spectrum_extractor.push(samples);
    add_spectrogram_columns();
  }

  void finish_range() {
    analysis_->spectrum_extractor.drain();
    add_spectrogram_columns();
    while (video_format_.frames_to_duration(analysis_->video_frame_count) <
           input_.get_range_duration())
      push_video_frame();
  }

  void add_spectrogram_columns() {
    const RowFormat format = analysis_->spectrum_extractor.get_format(FeatureKind::spectrum);
    for_each_row(analysis_->spectrum_extractor.get_output(FeatureKind::spectrum),
                 format.column_count, [&](FloatSpan row) {
                   analysis_->painter.add_frame(get_row_features(row), analysis_->label);
                   const Duration painted_duration =
                       std::min(hops_to_duration(++analysis_->column_count, format.hop),
                                input_.get_range_duration());
                   while (video_format_.frames_to_duration(analysis_->video_frame_count + 1) <=
                          painted_duration)
                     push_video_frame();
                 });
  }

  void push_video_frame() {
    const auto byte_count =
        4 * static_cast<gsize>(video_format_.width) * static_cast<gsize>(video_format_.height);
    auto buffer = adopt_ref(gst_buffer_new_allocate(nullptr, byte_count, nullptr));
    analysis_->painter.paint_frame(BufferMap(buffer.get(), GST_MAP_WRITE).as_span<unsigned char>(),
                                   video_format_.width, video_format_.height);
    const std::size_t frame_index = analysis_->video_frame_count++;
    input_
        .to_pts_range(video_format_.frames_to_duration(frame_index),
                      video_format_.frames_to_duration(frame_index + 1))
        .set_buffer_timestamps(buffer.get());
    output_.push_buffer(std::move(buffer));
  }

  /// A change of any property restarts the analysis.
  SettingsSnapshot<ScopeSettings> settings_{*this, {}};
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { output_.reset(); }}};
  OutputStream output_{*this};
  std::unique_ptr<Engine> engine_;
  VideoFormat video_format_;
  std::unique_ptr<AnalysisState> analysis_;
};

const bool is_registered = register_element({
    .name = "auditoryscope",
    .long_name = "Auditory scope",
    .classification = "Visualization",
    .description = "Draws the scrolling auditory spectrogram, with its labels beneath",
    .sink_caps = make_audio_template_caps(),
    .src_caps = "video/x-raw, format = BGRx, pixel-aspect-ratio = 1/1, "
                "width = [ 128, 7680 ], height = [ 96, 4320 ], "
                "framerate = [ 1/60, 240/1 ]",
    .get_parameters = [] { return describe_settings<ScopeSettings>(); },
    .factory = make_element<AuditoryScope>,
});

}  // namespace
}  // namespace earmark::gst
