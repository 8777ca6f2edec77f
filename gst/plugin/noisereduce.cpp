// noisereduce: reduces stationary noise, using the voice flags of any vad upstream.
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! noisereduce ! audioconvert ! wavenc !
//         filesink location=clean.wav
#include "base/label_names.hpp"
#include "common/filter_adapter.hpp"
#include "common/labelled_stream.hpp"
#include "common/settings_snapshot.hpp"
#include "effects/noise_reducer.hpp"

namespace earmark::gst {
namespace {

class NoiseReduce : public Element {
 public:
  explicit NoiseReduce(GstElement* element) : Element(element) { enable_proxy_caps(); }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    output_.clear_flow_status();
    if (input_.is_reverse_playback()) return output_.push_buffer(std::move(buffer));

    const bool needs_restart = input_.is_started() && !settings_.try_apply_changes([this] {
      reducer_->update_settings(*settings_);
    });
    input_.prepare_range(buffer.get(), needs_restart);
    reducer_->set_voice_activity(read_voice_activity(buffer.get()));
    return adapter_.filter_buffer(std::move(buffer));
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    return !input_.handle_event(event.get()) || output_.push_event(std::move(event));
  }

  void drain() override { input_.finish_range(); }
  void stop() override { input_.stop_stream(); }

 private:
  void finish_range() {
    reducer_->drain(adapter_.get_output_rows());
    adapter_.push_output_rows();
  }

  void start_range() {
    settings_.reload_all();
    adapter_.start_range(
        [this](FloatSpan samples) { reducer_->push(samples, adapter_.get_output_rows()); });
    reducer_ = std::make_unique<NoiseReducer>(input_.get_reader().get_audio_format(), *settings_);
    set_latency(input_.get_reader().frames_to_duration(reducer_->get_delay_frames()));
  }

  /// The `level` element also attaches a GstAudioLevelMeta, with a voice flag that is always false.
  /// So the flag is trusted only after it has been true, or a buffer has had a label from `vad`.
  NoiseTracker::VoiceActivity read_voice_activity(GstBuffer* buffer) {
    using VoiceActivity = NoiseTracker::VoiceActivity;
    const GstAudioLevelMeta* meta = gst_buffer_get_audio_level_meta(buffer);
    const bool has_voice_activity = meta != nullptr && meta->voice_activity;
    const bool is_from_vad = get_label_name(get_label_meta(buffer)) == non_speech_label;
    if (has_upstream_vad_ !=
        (meta != nullptr && (has_upstream_vad_ || has_voice_activity || is_from_vad))) {
      has_upstream_vad_ = !has_upstream_vad_;
      LOG_ELEMENT(*this, INFO, "using upstream voice activity: {}", has_upstream_vad_);
    }
    return !has_upstream_vad_   ? VoiceActivity::unknown
           : has_voice_activity ? VoiceActivity::present
                                : VoiceActivity::absent;
  }

  /// A change of any property that is not listed here restarts the filter.
  SettingsSnapshot<NoiseReducerSettings> settings_{*this, {"method", "floor", "over-subtraction"}};
  std::unique_ptr<NoiseReducer> reducer_;
  InputStream input_{*this,
                     {.start_range = [this] { start_range(); },
                      .finish_range = [this] { finish_range(); },
                      .discard_output = [this] { adapter_.reset(); }}};
  OutputStream output_{*this};
  FilterAdapter adapter_{input_, output_};
  bool has_upstream_vad_ = false;
};

const bool is_registered = register_element({
    .name = "noisereduce",
    .long_name = "Noise reducer",
    .classification = "Filter/Effect/Audio",
    .description = "Reduces stationary noise, with low latency",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_audio_template_caps(),
    .get_parameters = [] { return describe_settings<NoiseReducerSettings>(); },
    .factory = make_element<NoiseReduce>,
});

}  // namespace
}  // namespace earmark::gst
