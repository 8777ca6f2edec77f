// `earmark experiment --table TABLE CORPUS` reruns a table of Chu 2008 on a corpus.
#include <fmt/format.h>

#include "base/algorithms.hpp"
#include "tool/experiment/tables.hpp"
#include "tool/jobs.hpp"
#include "tool/output/console.hpp"
#include "tool/output/output_file.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {
namespace {

constexpr const char* all_tables_name = "all";

ParameterSpec make_table_parameter() {
  ParameterSpec parameter{"table", ValueType::choice,     figure_table_name, 0,
                          0,       "The table to compute"};
  for (const TableSpec& table : get_table_specs())
    parameter.choices.push_back(
        {table.name, table.title, static_cast<int>(parameter.choices.size())});
  parameter.choices.push_back(
      {all_tables_name, "Every table", static_cast<int>(parameter.choices.size())});
  return parameter;
}

struct ExperimentOptions {
  std::string table_name = figure_table_name;
  bool lists_tables = false;
  std::optional<std::string> test_directory;
  Duration class_duration = std::chrono::seconds{2000};
  std::optional<std::string> plot_directory;
  OutputOptions output;
  std::size_t seed = 1;
  JobOptions jobs;

  static SettingsTable<ExperimentOptions> make_table() {
    using namespace std::chrono_literals;
    using S = ExperimentOptions;
    return {
        {&S::table_name, make_table_parameter()},
        {"list", &S::lists_tables, "List the tables, and exit"},
        {"test-corpus", &S::test_directory,
         "A second corpus with the same classes, on which the models are also tested"},
        {"class-duration",
         &S::class_duration,
         {10s, 10h},
         "The most audio of each class in each half, and in the test corpus"},
        {"plots", &S::plot_directory, "With table 6.4, write its error curves into this directory"},
        &S::output,
        {"seed", &S::seed, {0, 4'000'000'000}, "Seed of the split and of training"},
        &S::jobs,
    };
  }
};

bool run_experiment(const Arguments& arguments) {
  const auto options = parse_settings<ExperimentOptions>(arguments.options);
  if (options.lists_tables) {
    for (const Choice& choice : make_table_parameter().choices)
      console::print_result(fmt::format("{:6}{}\n", choice.name, choice.help));
    return true;
  }
  if (arguments.positional_arguments.empty()) throw Error("CORPUS is required, except with --list");
  const auto is_selected = [&](const std::string& table_name) {
    return options.table_name == table_name || options.table_name == all_tables_name;
  };
  if (options.plot_directory && !is_selected(figure_table_name))
    throw Error("--plots requires --table {} or {}", figure_table_name, all_tables_name);

  Corpus corpus(arguments.positional_arguments.front(), options.test_directory);
  std::vector<std::pair<TableSpec, std::vector<TableCell>>> tables;
  std::vector<Trial> trials;
  for (const TableSpec& table : get_table_specs()) {
    if (!is_selected(table.name)) continue;
    for (const TableCell& cell : tables.emplace_back(table, table.make_cells(corpus)).second)
      append_values(trials, cell.trials);
  }
  const OutputPolicy policy(options.output, arguments);
  const std::filesystem::path plot_directory = options.plot_directory.value_or("");
  // Throws now, rather than after the trials, if the directory cannot be written.
  if (options.plot_directory) const OutputFile uncommitted_file(plot_directory / "chu.svg", policy);

  const auto seed = static_cast<unsigned>(options.seed);
  const bool success = corpus.load_partitions(options.class_duration, seed);
  const TrialResults results(corpus, trials, seed);
  for (const auto& [table, cells] : tables)
    console::print_result(format_markdown_table(table, cells, results));
  if (options.plot_directory) {
    for (const auto& [file_name, svg] : format_figures(corpus, results))
      OutputFile(plot_directory / file_name, policy).commit_bytes(svg);
  }
  return success;
}

const bool is_registered = register_subcommand({
    .name = "experiment",
    .summary = "Rerun a table of Chu's thesis on your own audio",
    .positional_name = "CORPUS",
    .positional_help =
        "A directory with a subdirectory for each class, such as music, noise and speech.\n"
        "The class noise is also mixed into the others; pink noise is, if there is no such class",
    .requires_positional = false,
    .get_options = describe_options<ExperimentOptions>,
    .run = run_experiment,
});

}  // namespace
}  // namespace earmark::tool
