// Resolves the labels of a search to their tiers.
#include "tool/index/label_query.hpp"

#include "base/text.hpp"
#include "formats/label_list.hpp"
#include "tool/index/analysis_config.hpp"
#include "tool/index/stream_log.hpp"

namespace earmark::tool {
namespace {

/// Finds the make_label_key() of a label among those of an index. It reads each table only on
/// demand.
class IndexedKeys {
 public:
  explicit IndexedKeys(IndexFile& index_file)
      : index_file_(index_file), config_counts_(index_file.count_files_by_config()) {}

  /// Whether `key` is that of a class or a detail, except an alarm.
  bool has_class_key(const std::string& key) {
    for (const char* label : {silence_label, speech_over_music_label, tone_label, offline_label}) {
      if (key == label) return true;
    }
    for (const auto& [config, file_count] : config_counts_) {
      if (has_class(config, key)) return true;
    }
    if (!stream_labels_) stream_labels_ = StreamLog(index_file_).read_labels();
    return find_label_by_key(*stream_labels_, key).has_value();
  }

  bool has_event_key(const std::string& key) {
    if (!event_labels_) {
      event_labels_ = index_file_.read_labels(ResultTier::events);
      std::ranges::copy(StreamLog(index_file_).read_labels(ResultTier::events),
                        std::back_inserter(*event_labels_));
    }
    return find_label_by_key(*event_labels_, key).has_value();
  }

 private:
  IndexFile& index_file_;
  std::vector<std::pair<AnalysisConfig, std::size_t>> config_counts_;
  std::optional<std::vector<std::string>> stream_labels_;
  std::optional<std::vector<std::string>> event_labels_;
};

}  // namespace

LabelQuery::LabelQuery(IndexFile& index_file, const std::optional<std::string>& label_list,
                       bool selects_only_events)
    : selects_classes_(!selects_only_events), selects_events_(selects_only_events) {
  if (!label_list) return;
  IndexedKeys indexed_keys(index_file);
  const auto is_class_key = [&](const std::string& key) {
    return !selects_only_events && indexed_keys.has_class_key(key);
  };
  for (const std::string& label : split_label_list(*label_list, [&](const std::string& key) {
         return indexed_keys.has_event_key(key) || is_class_key(key);
       })) {
    const std::string key = make_label_key(label);
    keys_.insert(key);
    if (!selects_only_events && key.starts_with(alarm_label_prefix)) continue;
    if (is_class_key(key)) {
      // An index stores a model's classes joined by commas, so `key` may be several of them.
      for (const std::string& part : split_and_trim(key, ',')) keys_.insert(part);
    } else {
      event_keys_.insert(key);
    }
  }
  selects_events_ = !event_keys_.empty();
}

bool LabelQuery::has_label(const std::string& label) const {
  return keys_.contains(get_key(label));
}

// Details, which include outages and alarms, are selected only by their labels.
bool LabelQuery::is_class_selected(const std::string& label, bool is_detail) const {
  return selects_classes_ && (keys_.empty() ? !is_detail : has_label(label));
}

bool LabelQuery::is_event_selected(const std::string& label) const {
  return keys_.empty() ? selects_events_ : event_keys_.contains(get_key(label));
}

const std::string& LabelQuery::get_key(const std::string& label) const {
  const auto [entry, is_new] = key_cache_.try_emplace(label);
  if (is_new) entry->second = make_label_key(label);
  return entry->second;
}

}  // namespace earmark::tool
