// Names and reads the annotations of a labelled stream: a meta on each buffer, and segment events.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/pts_range.hpp"
#include "segmentation/result_tier.hpp"
#include "segmentation/segment.hpp"

namespace earmark::gst {

constexpr const char* label_meta_name = "EarmarkLabelMeta";
constexpr const char* event_meta_name = "EarmarkEventMeta";
constexpr const char* segment_event_name = "audio-segment";
constexpr const char* segment_start_event_name = "audio-segment-start";
constexpr const char* alarm_message_name = "audio-alarm";
constexpr const char* class_tag_name = "audio-class";
constexpr const char* confidence_tag_name = "audio-class-confidence";
constexpr const char* event_tag_name = "sound-event";

void register_label_meta_and_tags();

struct Label {
  std::string name;
  double confidence = 0;
};

// Each tier has a label meta of its own.

/// Replaces the label meta of the writable `buffer` with an empty one, and returns its structure.
GstStructure* replace_label_meta(GstBuffer* buffer, ResultTier tier);
/// Returns the structure of the buffer's label meta, or null if it has none.
const GstStructure* get_label_meta(GstBuffer* buffer, ResultTier tier = ResultTier::classes);
/// In these two, the name is empty if `structure` is null, or precedes the first decision.
std::string_view get_label_name(const GstStructure* structure);
Label parse_label(const GstStructure* structure);
/// Calls `callback` for each label. If `structure` is `final` or has no `scores`, its `label` gets
/// a score of 1.
void for_each_score(const GstStructure* structure,
                    const std::function<void(std::string_view label, double score)>& callback);
/// Returns the segment of a label event in running time, including the offsets of the pads that the
/// event has passed. The part at negative running times is removed. If `fields` is set, it is
/// read in place of the event's structure.
Segment parse_label_event(GstEvent* event, const GstStructure* fields = nullptr);
/// Whether `event` is `audio-segment` or `audio-segment-start`, not whether it is a SEGMENT event.
bool is_label_event(GstEvent* event);

/// Reads the label metas of consecutive buffers.
class LabelMetaReader {
 public:
  LabelMetaReader() = default;
  explicit LabelMetaReader(ResultTier tier) : tier_(tier) {}

  /// Returns null for a buffer with no meta, such as one that a resampler drains: its label is that
  /// of the previous buffer. Throws if no buffer has had a meta; the error names `element_name`,
  /// and ends with `error_suffix`.
  const GstStructure* read_meta(GstBuffer* buffer, const char* element_name,
                                const char* error_suffix = "");
  /// Like read_meta(), but never throws.
  const GstStructure* read_optional_meta(GstBuffer* buffer);
  /// These two are thread-safe.
  bool has_read_meta() const { return std::atomic_ref(has_read_meta_); }
  void reset() { std::atomic_ref(has_read_meta_).store(false); }

 private:
  ResultTier tier_ = ResultTier::classes;
  mutable bool has_read_meta_ = false;  ///< not a std::atomic, so that the reader is assignable
};

// A custom query, which the nearest labelling element of a tier answers with its possible labels.

/// Returns null if no element upstream of `sink_pad` answers.
std::optional<std::vector<std::string>> query_upstream_labels(
    GstPad* sink_pad, ResultTier tier = ResultTier::classes);
/// The tier of the nearest labelling element upstream, or ResultTier::classes if there is none.
ResultTier query_nearest_tier(GstPad* sink_pad);
/// Whether an element of `tier` must answer `query`.
bool is_labels_query(GstQuery* query, ResultTier tier = ResultTier::classes);
/// Returns true.
bool answer_labels_query(GstQuery* query, const std::vector<std::string>& labels,
                         ResultTier tier = ResultTier::classes);
/// Throws unless `label` is one of `upstream_labels`, in any letter case. The error starts with
/// `subject`.
void require_upstream_label(const std::vector<std::string>& upstream_labels,
                            const std::string& label, const std::string& subject);

}  // namespace earmark::gst
