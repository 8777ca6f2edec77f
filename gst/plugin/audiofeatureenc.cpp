// audiofeatureenc: any feature stream in; the bytes of a CSV or NumPy file out.
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! auditoryspectrum !
//         audiofeatureenc format=npy ! filesink location=talk.npy
#include "base/settings_table.hpp"
#include "common/buffer_reader.hpp"
#include "common/file_output.hpp"
#include "common/pad_helpers.hpp"
#include "formats/feature_file.hpp"

namespace earmark::gst {
namespace {

struct FeatureEncoderSettings {
  FeatureFileFormat format = FeatureFileFormat::csv;

  static SettingsTable<FeatureEncoderSettings> make_table() {
    return {{&FeatureEncoderSettings::format, get_feature_format_parameter()}};
  }
};

class AudioFeatureEnc : public Element {
 public:
  explicit AudioFeatureEnc(GstElement* element) : Element(element) {
    // Other caps must reach validate_caps(), which finishes the file and names the difference.
    GST_PAD_SET_ACCEPT_TEMPLATE(get_sink_pad());
  }

  GstFlowReturn chain(GstPtr<GstBuffer> buffer) override {
    if (!file_.is_started()) start_file();
    row_count_ += reader_->count_frames(buffer.get());
    const BufferMap buffer_map(buffer.get());
    if (settings_.format == FeatureFileFormat::npy) {
      file_.write_bytes({buffer_map.as_span<char>().data(), buffer_map.as_span<char>().size()});
    } else {
      if (GST_BUFFER_PTS_IS_VALID(buffer.get()))
        next_row_time_ = to_running_time(input_segment_, buffer->pts);
      RowFormat format = get_feature_type().format;
      format.hop = std::chrono::round<Duration>(format.hop / input_segment_.rate);
      file_.write_bytes(format_csv_rows(buffer_map.as_span<const float>(), format, next_row_time_));
    }
    return file_.get_flow_status();
  }

  bool handle_sink_event(GstPtr<GstEvent> event) override {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_SEGMENT) input_segment_ = parse_time_segment(event.get());
    if (file_.needs_start(event.get())) start_file();
    if (type == GST_EVENT_CAPS && file_.is_started()) validate_caps(parse_event_caps(event.get()));
    if (type == GST_EVENT_EOS && file_.is_started()) finish_file();
    return file_.forward_event(std::move(event));
  }

  /// A file that has started needs its current caps.
  bool handle_sink_query(GstQuery* query) override {
    const auto caps = adopt_ref(gst_pad_get_current_caps(get_sink_pad()));
    if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS || !caps || !file_.is_started())
      return Element::handle_sink_query(query);
    GstCaps* filter = nullptr;
    gst_query_parse_caps(query, &filter);
    gst_query_set_caps_result(
        query,
        adopt_ref(gst_caps_intersect(caps.get(), filter != nullptr ? filter : caps.get())).get());
    return true;
  }

  void stop() override { file_.reset(); }

 private:
  void start_file() {
    reader_ =
        std::make_unique<BufferReader>(adopt_ref(gst_pad_get_current_caps(get_sink_pad())).get());
    settings_ = parse_settings<FeatureEncoderSettings>(get_settings());
    row_count_ = 0;
    next_row_time_ = {};
    if (settings_.format == FeatureFileFormat::csv) {
      return file_.start_file("text/csv", format_csv_header(get_feature_type().feature_names));
    }
    if (!is_peer_seekable(get_src_pad(), GST_FORMAT_BYTES))
      throw Error("format=npy needs a sink that can seek, such as filesink on a file");
    file_.start_file("application/x-npy",
                     format_npy_header(0, get_feature_type().format.column_count));
  }

  /// If `caps` has other features than the file, finishes the file and throws.
  void validate_caps(GstCaps* caps) {
    const FeatureType new_type = BufferReader(caps).get_feature_type();
    if (new_type == get_feature_type()) return;
    finish_file();
    throw Error(
        "the features changed after {} rows, but a file needs constant caps: new caps have "
        "width={}, hop={}",
        row_count_, new_type.format.column_count, new_type.format.hop.count());
  }

  /// Overwrites NumPy's header, now that the row count is known.
  void finish_file() {
    if (settings_.format != FeatureFileFormat::npy) return;
    file_.seek_output(0);
    file_.write_bytes(format_npy_header(row_count_, get_feature_type().format.column_count));
  }

  const FeatureType& get_feature_type() const { return reader_->get_feature_type(); }

  FeatureEncoderSettings settings_;  ///< read at the start of each file
  FileOutput file_{*this};
  GstSegment input_segment_{};
  std::unique_ptr<BufferReader> reader_;
  std::size_t row_count_ = 0;
  Duration next_row_time_{};
};

const bool is_registered = register_element({
    .name = "audiofeatureenc",
    .long_name = "Audio feature encoder",
    .classification = "Codec/Encoder/Metadata",
    .description = "Writes a feature stream as CSV or as a NumPy array",
    .sink_caps = make_feature_template_caps(),
    .src_caps = "text/csv; application/x-npy",
    .get_parameters = [] { return describe_settings<FeatureEncoderSettings>(); },
    .factory = make_element<AudioFeatureEnc>,
});

}  // namespace
}  // namespace earmark::gst
