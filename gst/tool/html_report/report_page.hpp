// Makes the HTML report from the page's resources and an index's records.
#pragma once

#include <filesystem>
#include <string>

#include "tool/index/path_filter.hpp"
#include "tool/index/stream_log.hpp"

namespace earmark::tool {

/// Media links are relative to `page_path`, so that the page and the media can be moved or served
/// together. If `page_path` is empty, they are file:// URLs. Throws if `filter` selects no audio.
std::string format_report_page(IndexFile& index_file, const PathFilter& filter,
                               const DateFilter& dates, const std::filesystem::path& page_path);

bool is_report_file(const std::filesystem::path& path);

}  // namespace earmark::tool
