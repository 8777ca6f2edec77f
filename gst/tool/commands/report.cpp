// `earmark report PATH...` or `earmark report --db FILE` writes an HTML page about the audio.
#include "tool/html_report/report_page.hpp"
#include "tool/index/index_update.hpp"
#include "tool/output/console.hpp"
#include "tool/output/output_file.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;

struct ReportOptions {
  std::string index_path;
  PathFilter path_filter;
  DateFilter date_filter;
  std::optional<std::string> output_path;
  OutputOptions output;
  IndexingOptions indexing;

  static SettingsTable<ReportOptions> make_table() {
    using S = ReportOptions;
    return {
        {"db", &S::index_path, "An index to show, in place of files"},
        &S::path_filter,
        &S::date_filter,
        {"output", &S::output_path, "The page to write; standard output if not given"},
        &S::output,
        &S::indexing,
    };
  }
};

bool run_report(const Arguments& arguments) {
  const auto options = parse_settings<ReportOptions>(arguments.options);
  const bool has_index = !options.index_path.empty();
  if (has_index != arguments.positional_arguments.empty())
    throw Error("give either PATH arguments or --db");
  if (has_index)
    arguments.reject_options(describe_settings<IndexingOptions>(), "cannot be used with --db");
  if (!has_index) arguments.reject_options(describe_settings<DateFilter>(), "requires --db");
  const fs::path page_path =
      options.output_path ? fs::weakly_canonical(fs::absolute(*options.output_path)) : "";
  OutputPolicy policy(options.output, arguments);
  constexpr OutputType report_type{"an Earmark report", is_report_file};
  // Throws before the analysis if the page cannot be written.
  if (options.output_path) const OutputFile dry_run(*options.output_path, policy, report_type);

  IndexFile index_file(options.index_path, !has_index);
  const bool success =
      has_index || update_index(index_file, arguments, {options.indexing}).error_count == 0;
  const std::string html =
      format_report_page(index_file, options.path_filter, options.date_filter, page_path);
  if (!options.output_path) {
    console::print_result(html);
    return success;
  }
  for (const FileRecord& record : index_file.read_records()) {
    if (!record.tracks.empty() || !record.error.empty()) policy.add_input(record.path);
  }
  OutputFile(*options.output_path, policy, report_type).commit_bytes(html);
  return success;
}

const bool is_registered = register_subcommand({
    .name = "report",
    .summary = "Write a web page with the totals and timelines of files, or of an index",
    .positional_name = "PATH...",
    .positional_help = "Files or directories, unless --db is given",
    .requires_positional = false,
    .get_options = describe_options<ReportOptions>,
    .run = run_report,
});

}  // namespace
}  // namespace earmark::tool
