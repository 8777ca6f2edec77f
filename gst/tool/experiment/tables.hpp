// The tables of Chu 2008, chapter 6: the trials behind each cell, and the cell's text.
#pragma once

#include <functional>

#include "tool/experiment/trial_runner.hpp"

namespace earmark::tool {

struct TableCell {
  std::string row_name;
  std::string column_name;
  std::vector<Trial> trials;
  std::function<std::string(const TrialResults&)> format_text;
};

struct TableSpec {
  std::string name;
  std::string title;
  /// The cells may refer to `corpus`, whose partitions need not be loaded yet. Throws if the table
  /// cannot use the corpus's classes.
  std::vector<TableCell> (*make_cells)(const Corpus& corpus);
};

const std::vector<TableSpec>& get_table_specs();

/// `cells` are in row-major order.
std::string format_markdown_table(const TableSpec& table, const std::vector<TableCell>& cells,
                                  const TrialResults& results);

/// The table whose trials format_figures() needs.
constexpr const char* figure_table_name = "6.4";

/// Returns figure 6.7 as SVG documents, by file name: one for each classifier and test partition.
std::map<std::string, std::string> format_figures(const Corpus& corpus,
                                                  const TrialResults& results);

}  // namespace earmark::tool
