// The tables of Chu 2008, chapter 6: the trials behind each cell, and the cell's text.
#include "tool/experiment/tables.hpp"

#include <fmt/ranges.h>

#include <ctime>

#include "base/algorithms.hpp"
#include "spectrum/spectrum.hpp"
#include "tool/training/evaluation_report.hpp"

namespace earmark::tool {
namespace {

using Cells = std::vector<TableCell>;

constexpr std::array recipe_names{"mfcc-con", "mfcc-cms", "spec-con", "dct-aud",
                                  "dct-fft1", "dct-fft2", "spec-fft2"};
constexpr std::array classifier_names{"svm", "c45"};

struct TestPartition {
  std::string name;
  std::size_t index;
};

std::vector<TestPartition> list_test_partitions(const Corpus& corpus) {
  std::vector<TestPartition> partitions{{"split", 1}};
  if (corpus.datasets.size() > 1) partitions.push_back({"other", 2});
  return partitions;
}

double compute_error_rate(const ConfusionMatrix& confusion) {
  return 1 - confusion.compute_accuracy();
}

/// Shows the error at the training SNR and the mean error at the others, averaged over `trials`.
/// A trial that trains on `partition` is tested on the first half instead.
TableCell make_error_cell(std::string row_name, std::string column_name,
                          const std::vector<Trial>& trials, const TestPartition& partition) {
  const auto format_text = [trials, index = partition.index](const TrialResults& results) {
    double matched_sum = 0;
    double total_sum = 0;
    for (const Trial& trial : trials) {
      const ConfusionsBySnr& confusions =
          results.get_confusions(trial, trial.training_partition_index == index ? 0 : index);
      matched_sum += compute_error_rate(confusions[trial.training_snr_index]);
      total_sum += sum_values(confusions, compute_error_rate);
    }
    const double scale = 100 / static_cast<double>(trials.size());
    return fmt::format("{:.1f} / {:.1f}", scale * matched_sum,
                       scale * (total_sum - matched_sum) / (experiment_snrs.size() - 1));
  };
  return {std::move(row_name), std::move(column_name), trials, format_text};
}

Cells make_comparison_cells(const Corpus& corpus, SnrDb training_snr, bool swaps_halves) {
  Cells cells;
  for (const std::string classifier : classifier_names) {
    for (const TestPartition& partition : list_test_partitions(corpus)) {
      for (const char* recipe_name : recipe_names) {
        const auto trials =
            generate_values<std::vector<Trial>>(swaps_halves ? 2 : 1, [&](std::size_t half_index) {
              return Trial{{recipe_name}, classifier, half_index, get_snr_index(training_snr)};
            });
        cells.push_back(
            make_error_cell(classifier + ", " + partition.name, recipe_name, trials, partition));
      }
    }
  }
  return cells;
}

Cells make_confusion_cells(const Corpus& corpus) {
  Cells cells;
  const auto& classes = corpus.get_classes();
  for (const TestPartition& partition : list_test_partitions(corpus)) {
    for (std::size_t label = 0; label < classes.size(); ++label) {
      for (const char* recipe_name : recipe_names) {
        const Trial trial{{recipe_name}};
        const auto format_text = [=](const TrialResults& results) {
          const ConfusionMatrix& confusion =
              results.get_confusions(trial, partition.index)[get_snr_index(10)];
          const auto counts = generate_values<DoubleVector>(
              confusion.get_class_count(),
              [&](std::size_t predicted) { return confusion.get_count(label, predicted); });
          return fmt::format("{}", fmt::join(counts, " "));
        };
        cells.push_back(
            {partition.name + ", " + classes[label], recipe_name, {trial}, format_text});
      }
    }
  }
  return cells;
}

Cells make_narrowband_cells(const Corpus& corpus) {
  if (!corpus.find_noise_label()) {
    throw Error("table 6.8 needs a class named {}, but the corpus has only {}", noise_class_name,
                fmt::join(corpus.get_classes(), ", "));
  }
  Cells cells;
  for (const TestPartition& partition : list_test_partitions(corpus)) {
    for (const char* recipe_name : {"mfcc-con", "dct-fft2"}) {
      for (const double clip_seconds : {1, 5}) {
        const Settings overrides{{"rate", 8000.0},
                                 {"fft-size", 512.0},
                                 {"clip-length", clip_seconds},
                                 {"clip-hop", clip_seconds}};
        const Trial trial{.features = {recipe_name, overrides}, .is_binary = true};
        cells.push_back(make_error_cell(partition.name,
                                        fmt::format("{}, {} s", recipe_name, clip_seconds), {trial},
                                        partition));
      }
    }
  }
  return cells;
}

Cells make_slow_average_cells(const Corpus& corpus) {
  Cells cells;
  for (const TestPartition& partition : list_test_partitions(corpus)) {
    for (const double coefficient : {0.5, 0.1, 0.05}) {
      const Trial trial{{"dct-fft2", {{"slow", coefficient}}}};
      const auto format_text = [=](const TrialResults& results) {
        const auto errors =
            transform_to<DoubleVector>(std::array<SnrDb, 3>{INFINITY, 10, 0}, [&](SnrDb snr) {
              return 100 * compute_error_rate(
                               results.get_confusions(trial, partition.index)[get_snr_index(snr)]);
            });
        return fmt::format("{:.1f}", fmt::join(errors, " / "));
      };
      cells.push_back({partition.name, fmt::format("{}", coefficient), {trial}, format_text});
    }
  }
  return cells;
}

/// Returns the CPU seconds that `spectrum` takes for a second of `partition`.
double measure_cpu_time(const Partition& partition, const char* spectrum) {
  FeatureExtractor extractor(get_spectrum_registry().resolve_settings({{"spectrum", spectrum}}),
                             Weights{}, FeatureKind::audio, FeatureKind::spectrum);
  const std::clock_t start_ticks = std::clock();
  double audio_seconds = 0;
  for (const CorpusExcerpt& excerpt : partition) {
    extractor.push(excerpt.samples);
    audio_seconds += static_cast<double>(excerpt.samples.size()) / Corpus::rate_hz;
  }
  return static_cast<double>(std::clock() - start_ticks) / CLOCKS_PER_SEC / audio_seconds;
}

Cells make_cost_cells(const Corpus& corpus) {
  Cells cells;
  for (const char* spectrum : {"early", "simplified", "fft1", "fft2", "mel", "linear"}) {
    const auto format_text = [&corpus, spectrum](const TrialResults& /*results*/) {
      return fmt::format("{:.0f}", 1e6 * measure_cpu_time(corpus.partitions.front(), spectrum));
    };
    cells.push_back({"spectrum", spectrum, {}, format_text});
  }
  return cells;
}

}  // namespace

const std::vector<TableSpec>& get_table_specs() {
  static const std::vector<TableSpec> tables{
      {"6.4", "Trained clean. Error in %: clean / mean in noise",
       [](const Corpus& corpus) { return make_comparison_cells(corpus, INFINITY, false); }},
      {"6.5", "Trained clean on each half in turn. Error in %: clean / mean in noise",
       [](const Corpus& corpus) { return make_comparison_cells(corpus, INFINITY, true); }},
      {"6.6", "The SVM's clips at 10 dB, predicted as each class in the order of the rows",
       make_confusion_cells},
      {"6.7", "Trained at 15 dB. Error in %: at 15 dB / mean of the other SNRs",
       [](const Corpus& corpus) { return make_comparison_cells(corpus, 15, false); }},
      {"6.8", "Noise against the rest at 8 kHz. Error in %: clean / mean in noise",
       make_narrowband_cells},
      {"6.9", "The slow average of fft2. Error in %: clean / 10 dB / 0 dB",
       make_slow_average_cells},
      {"cost", "Each spectrum's CPU time, in microseconds for a second of audio", make_cost_cells},
  };
  return tables;
}

std::string format_markdown_table(const TableSpec& table, const Cells& cells,
                                  const TrialResults& results) {
  std::string header = "| |";
  std::string separator = "|---|";
  std::string body;
  for (const TableCell* previous = nullptr; const TableCell& cell : cells) {
    if (cell.row_name == cells.front().row_name) {
      header += fmt::format(" {} |", cell.column_name);
      separator += "---|";
    }
    if (previous == nullptr || cell.row_name != previous->row_name)
      body += fmt::format("\n| {} |", cell.row_name);
    body += fmt::format(" {} |", cell.format_text(results));
    previous = &cell;
  }
  return fmt::format("Table {}: {}\n\n{}\n{}{}\n\n", table.name, table.title, header, separator,
                     body);
}

std::map<std::string, std::string> format_figures(const Corpus& corpus,
                                                  const TrialResults& results) {
  std::map<std::string, std::string> figures;
  for (const char* classifier : classifier_names) {
    for (const TestPartition& partition : list_test_partitions(corpus)) {
      std::vector<ErrorCurve> curves;
      for (const char* recipe_name : recipe_names) {
        const auto& confusions =
            results.get_confusions({{recipe_name}, classifier}, partition.index);
        curves.push_back({recipe_name, transform_to<DoubleVector>(confusions, compute_error_rate)});
      }
      const std::string name = fmt::format("{}-{}", classifier, partition.name);
      figures[fmt::format("chu-{}.svg", name)] =
          format_error_curves_svg("Error when trained clean: " + name,
                                  transform_to<LabelNames>(experiment_snrs, format_snr), curves);
    }
  }
  return figures;
}

}  // namespace earmark::tool
