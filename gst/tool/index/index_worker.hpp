// The worker process of `index` and `report`, and the encoding of its messages (see JobBatch).
#pragma once

#include "tool/index/analysis_config.hpp"
#include "tool/index/event_config.hpp"

namespace earmark::tool {

/// A hidden subcommand: main() handles it before it parses the command line.
constexpr const char* index_worker_subcommand = "index-worker";

using JobConfig = std::pair<const LoadedConfig*, const LoadedEventConfig*>;

/// Includes the contents of each model file, which may change on disk while the command runs.
std::string encode_worker_setup(const std::vector<JobConfig>& configs);
/// `config_index` refers to the `configs` of encode_worker_setup().
std::string encode_worker_request(std::size_t config_index, const std::string& path);
/// The record has no `file_stat`, `config` or `event_config`.
FileRecord decode_worker_result(const std::string& message);

/// Serves requests until the command closes the socket. An exception aborts, and so is reported as
/// a crash.
[[noreturn]] void run_index_worker() noexcept;

}  // namespace earmark::tool
