// Formats evaluation results, confusion matrices and error curves as text, JSON and SVG.
#include "tool/training/evaluation_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace earmark::tool {
namespace {

using nlohmann::ordered_json;
using Indices = std::vector<std::size_t>;

/// The rows are the true labels that occur. The columns also include the predicted ones.
std::pair<Indices, Indices> select_rows_and_columns(const ConfusionMatrix& confusion) {
  Indices rows;
  Indices columns;
  for (std::size_t label_index = 0; label_index < confusion.get_class_count(); ++label_index) {
    if (confusion.get_support(label_index) > 0) rows.push_back(label_index);
    if (confusion.get_support(label_index) + confusion.get_predicted_total(label_index) > 0)
      columns.push_back(label_index);
  }
  return {rows, columns};
}

std::size_t get_max_label_length(const LabelNames& labels) {
  return std::ranges::max(labels, {}, &std::string::size).size();
}

std::string format_svg_text(double x, double y, const std::string& text,
                            const std::string& attributes) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)"
                     "\n",
                     x, y, attributes, escape_markup(text));
}

std::string format_svg_document(double width, double height, const std::string& title,
                                const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{:.0f}" height="{:.0f}" font-family="sans-serif")"
      R"( font-size="13"><rect width="100%" height="100%" fill="white"/>)"
      "\n{}{}</svg>\n",
      width, height, format_svg_text(12, 22, title, R"(font-weight="bold")"), body);
}

constexpr const char* anchor_middle = R"(text-anchor="middle")";
constexpr const char* anchor_end = R"(text-anchor="end")";

}  // namespace

std::string format_confusion_table(const ConfusionMatrix& confusion, const LabelNames& labels) {
  const auto [rows, columns] = select_rows_and_columns(confusion);
  const std::size_t label_width = get_max_label_length(labels);
  std::string text = fmt::format("{:{}}  precision  recall     F1  heard as", "", label_width + 4);
  for (const auto predicted_index : columns) text += fmt::format("{:6}", predicted_index + 1);
  for (const auto true_index : columns) {
    text += fmt::format("\n{:3} {:{}}", true_index + 1, labels[true_index], label_width);
    if (confusion.get_support(true_index) == 0) continue;
    text +=
        fmt::format("{:11.1f}{:8.1f}{:7.1f}{:10}", 100 * confusion.compute_precision(true_index),
                    100 * confusion.compute_recall(true_index),
                    100 * confusion.compute_f1_score(true_index), "");
    for (const auto predicted_index : columns) {
      const double proportion =
          confusion.get_count(true_index, predicted_index) / confusion.get_support(true_index);
      text += proportion > 0 ? fmt::format("{:6.1f}", 100 * proportion) : "     .";
    }
  }
  return text + '\n';
}

std::string format_confusion_svg(const ConfusionMatrix& confusion, const LabelNames& labels) {
  constexpr double cell_size = 44;
  const auto [rows, columns] = select_rows_and_columns(confusion);
  const double margin = 8 * static_cast<double>(get_max_label_length(labels)) + 16;
  std::string body;
  double x = margin;
  double y = 0;
  for (const auto predicted_index : columns) {
    y = margin + 30;
    body += format_svg_text(
        0, 0, labels[predicted_index],
        fmt::format(R"svg(transform="translate({} {}) rotate(-90)")svg", x + 27, y - 6));
    for (const auto true_index : rows) {
      if (predicted_index == columns.front())
        body += format_svg_text(margin - 6, y + 27, labels[true_index], anchor_end);
      const double proportion =
          confusion.get_count(true_index, predicted_index) / confusion.get_support(true_index);
      body += fmt::format(
          R"(<rect x="{0}" y="{1}" width="{2}" height="{2}" stroke="#ddd" fill="#005a8c" fill-opacity="{3:.3f}"/>)",
          x, y, cell_size, proportion);
      if (proportion >= 0.005) {
        body += format_svg_text(
            x + cell_size / 2, y + 27, fmt::format("{:.0f}", 100 * proportion),
            fmt::format(R"({} fill="{}")", anchor_middle, proportion > 0.6 ? "white" : "black"));
      }
      y += cell_size;
    }
    x += cell_size;
  }
  return format_svg_document(std::max(x + 12, 420.0), y + 12,
                             "Per cent of each row's class given each label", body);
}

std::string format_error_curves_svg(const std::string& title, const LabelNames& snr_names,
                                    const std::vector<ErrorCurve>& curves) {
  // Okabe and Ito's colours, with dash patterns so that colour is not the only encoding.
  constexpr std::array colours{"#000000", "#0072b2", "#d55e00", "#009e73",
                               "#cc79a7", "#56b4e9", "#e69f00"};
  constexpr std::array dash_patterns{"none", "8 3", "2 3"};
  double max_error_rate = 0.05;
  for (const ErrorCurve& curve : curves)
    max_error_rate =
        std::max(max_error_rate, std::ceil(std::ranges::max(curve.error_rates) * 20) / 20);
  const auto to_x = [&](std::size_t i) {
    return 56 + 420 * (static_cast<double>(i) + 0.5) / static_cast<double>(snr_names.size());
  };
  const auto to_y = [&](double error_rate) { return 320 - 276 * error_rate / max_error_rate; };

  std::string body = format_svg_text(266, 362, "Signal-to-noise ratio", anchor_middle);
  for (int tick_index = 0; tick_index <= 5; ++tick_index) {
    const double error_rate = max_error_rate * tick_index / 5;
    body += fmt::format(R"(<path d="M56 {:.1f}h420" stroke="#ddd"/>)", to_y(error_rate)) +
            format_svg_text(50, to_y(error_rate) + 4, fmt::format("{:.0f}%", 100 * error_rate),
                            anchor_end);
  }
  for (std::size_t i = 0; i < snr_names.size(); ++i)
    body += format_svg_text(to_x(i), 340, snr_names[i], anchor_middle);
  double legend_y = 30;
  std::size_t max_name_length = 0;
  for (std::size_t curve_index = 0; const auto& [name, error_rates] : curves) {
    const char* colour = colours[curve_index % colours.size()];
    std::string path = fmt::format("M490 {}h28", legend_y += 20);
    for (std::size_t i = 0; i < error_rates.size(); ++i) {
      path += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', to_x(i), to_y(error_rates[i]));
      body += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)", to_x(i),
                          to_y(error_rates[i]), colour);
    }
    body += fmt::format(
                R"(<path d="{}" fill="none" stroke-width="2" stroke="{}" stroke-dasharray="{}"/>)",
                path, colour, dash_patterns[curve_index++ % dash_patterns.size()]) +
            format_svg_text(524, legend_y + 4, name, "");
    max_name_length = std::max(max_name_length, name.size());
  }
  return format_svg_document(536 + 9 * static_cast<double>(max_name_length),
                             std::max(374.0, legend_y + 16), title, body);
}

std::string format_text_report(const Evaluation& evaluation) {
  std::string text;
  std::string summary = "SNR       error  of the time  of the stretches\n";
  for (const auto& [snr, clip_confusion, segment_confusion, unscored_clip_count,
                    silent_segment_count] : evaluation.get_results()) {
    text += fmt::format("{}, in per cent of the time:\n{}", format_snr(snr),
                        format_confusion_table(clip_confusion, evaluation.get_labels()));
    if (silent_segment_count > 0) {
      text += fmt::format("Entirely under the silence floor, and so wrong: {} of {} stretches.\n",
                          silent_segment_count, segment_confusion.get_total());
    }
    if (unscored_clip_count > 0) {
      const auto clip_count = static_cast<double>(unscored_clip_count);
      text += fmt::format(
          "Not scored: {:.1f} s of pauses under the silence floor, {:.1f}% of the labelled time.\n",
          clip_count * to_seconds(evaluation.get_hop()),
          100 * clip_count / (clip_count + clip_confusion.get_total()));
    }
    text += '\n';
    summary += fmt::format("{:9}{:5.1f}%{:12.1f}%{:10.1f}% of {}\n", format_snr(snr),
                           100 * clip_confusion.compute_balanced_error_rate(),
                           100 * (1 - clip_confusion.compute_accuracy()),
                           100 * (1 - segment_confusion.compute_accuracy()),
                           segment_confusion.get_total());
  }
  return text + summary;
}

std::string format_json_report(const Evaluation& evaluation) {
  const LabelNames& labels = evaluation.get_labels();
  ordered_json snr_results;
  for (const auto& [snr, clip_confusion, segment_confusion, unscored_clip_count,
                    silent_segment_count] : evaluation.get_results()) {
    ordered_json class_results;
    for (std::size_t true_index = 0; true_index < labels.size(); ++true_index) {
      if (clip_confusion.get_support(true_index) == 0) continue;
      ordered_json seconds_by_prediction;
      for (std::size_t predicted_index = 0; predicted_index < labels.size(); ++predicted_index)
        seconds_by_prediction[labels[predicted_index]] =
            clip_confusion.get_count(true_index, predicted_index) *
            to_seconds(evaluation.get_hop());
      class_results[labels[true_index]] = {
          {"precision", clip_confusion.compute_precision(true_index)},
          {"recall", clip_confusion.compute_recall(true_index)},
          {"f1", clip_confusion.compute_f1_score(true_index)},
          {"seconds", seconds_by_prediction}};
    }
    snr_results.push_back({{"snr", snr},
                           {"error", clip_confusion.compute_balanced_error_rate()},
                           {"time_error", 1 - clip_confusion.compute_accuracy()},
                           {"stretch_error", 1 - segment_confusion.compute_accuracy()},
                           {"stretches", std::llround(segment_confusion.get_total())},
                           {"silent_stretches", silent_segment_count},
                           {"unscored_seconds", to_seconds(hops_to_duration(unscored_clip_count,
                                                                            evaluation.get_hop()))},
                           {"classes", class_results}});
  }
  return snr_results.dump(2) + '\n';
}

void write_plots(const Evaluation& evaluation, const std::filesystem::path& output_directory,
                 const OutputPolicy& policy) {
  const LabelNames& labels = evaluation.get_labels();
  const ConfusionMatrix& first_confusion = evaluation.get_results().front().clip_confusion;
  OutputFile(output_directory / "confusion.svg", policy)
      .commit_bytes(format_confusion_svg(first_confusion, labels));
  LabelNames snr_names;
  std::vector<ErrorCurve> curves{{"mean", {}}};
  for (const SnrResult& result : evaluation.get_results()) {
    snr_names.push_back(format_snr(result.snr));
    curves.front().error_rates.push_back(result.clip_confusion.compute_balanced_error_rate());
  }
  for (std::size_t label_index = 0; label_index < labels.size(); ++label_index) {
    if (first_confusion.get_support(label_index) == 0) continue;
    curves.push_back({labels[label_index], {}});
    for (const SnrResult& result : evaluation.get_results())
      curves.back().error_rates.push_back(1 - result.clip_confusion.compute_recall(label_index));
  }
  OutputFile(output_directory / "snr.svg", policy)
      .commit_bytes(format_error_curves_svg("Error", snr_names, curves));
}

}  // namespace earmark::tool
