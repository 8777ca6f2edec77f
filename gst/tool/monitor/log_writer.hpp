// Writes the monitor's rows to the index of --db, and retries those that fail.
#pragma once

#include <map>

#include "tool/index/index_file.hpp"
#include "tool/index/stream_log.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {

class LogWriter {
 public:
  /// Throws unless `index_path` is a writable index, or can be created.
  explicit LogWriter(const std::string& index_path) : index_file_(index_path, true) {
    StreamLog(index_file_).store_rows({});
  }

  /// After an error, such as a full disk, the rows are kept for the next call.
  void write_rows(const std::vector<StreamLogRow>& rows) {
    for (const StreamLogRow& row : rows)
      pending_rows_.insert_or_assign(
          {row.stream_name, row.tier, row.segment.start, row.segment.label}, row);
    try {
      std::vector<StreamLogRow> batch;
      batch.reserve(pending_rows_.size());
      for (const auto& [key, row] : pending_rows_) batch.push_back(row);
      StreamLog(index_file_).store_rows(batch);
      pending_rows_.clear();
      has_failed_ = false;
    } catch (const Error& error) {
      if (!std::exchange(has_failed_, true))
        console::print_error(fmt::format("{}; retrying", error.what()));
    }
  }

  /// Whether the last write failed.
  bool has_failed() const { return has_failed_; }

 private:
  IndexFile index_file_;
  std::map<std::tuple<std::string, ResultTier, Duration, std::string>, StreamLogRow> pending_rows_;
  bool has_failed_ = false;
};

}  // namespace earmark::tool
