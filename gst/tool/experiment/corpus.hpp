// The audio of `earmark experiment`: excerpts of a corpus's files, in partitions.
#pragma once

#include <optional>

#include "base/row_buffer.hpp"
#include "tool/training/dataset.hpp"

namespace earmark::tool {

constexpr const char* noise_class_name = "noise";

struct CorpusExcerpt {
  std::size_t label_index;
  /// The same for the copies of one recording, and unique in the partition otherwise.
  std::size_t group_index;
  AlignedFloatVector samples;
};

using Partition = std::vector<CorpusExcerpt>;

struct Corpus {
  static constexpr std::size_t rate_hz = 16000;

  /// Lists the files, and reads none. Throws unless each directory has a subdirectory for each of
  /// the same two or more classes.
  Corpus(const std::string& directory, const std::optional<std::string>& test_directory);

  const std::vector<std::string>& get_classes() const { return datasets.front().classes; }
  std::optional<std::size_t> find_noise_label() const;
  /// Reads up to `duration` of each class for each partition. Returns false if it has printed an
  /// error. Throws if a partition would lack a class.
  bool load_partitions(Duration duration, unsigned seed);

  std::vector<Dataset> datasets;
  /// The two halves of `directory`, then `test_directory` if it is given.
  std::vector<Partition> partitions;
};

}  // namespace earmark::tool
