// The model file: a safetensors container (docs/models.md).
#include "model/model_file.hpp"

#include <fmt/ranges.h>
#include <glib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "model/settings_json.hpp"

namespace earmark {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using HeaderSize = std::uint64_t;
constexpr HeaderSize max_header_bytes = 1 << 20;

std::string compute_checksum(const json& metadata, const Weights& weights) {
  const std::string text = metadata.at("recipe").get<std::string>() +
                           metadata.at("classes").get<std::string>() + weights.compute_hash();
  return GlibString(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.c_str(), -1)).get();
}

void check_finite(const std::string& name, const Tensor& tensor) {
  if (!std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); })) {
    throw Error("tensor {:?} has a NaN or infinite value", name);
  }
}

/// `remaining_bytes` limits the total size of all tensors, since overlapping ones could otherwise
/// exhaust the memory.
Tensor parse_tensor(const std::string& name, const json& entry, std::string_view data,
                    std::size_t& remaining_bytes) {
  if (entry.at("dtype") != "F32")
    throw Error("tensor {:?} has dtype {:?}, expected \"F32\"", name,
                entry.at("dtype").get<std::string>());
  const auto [start_offset, end_offset] =
      entry.at("data_offsets").get<std::array<std::size_t, 2>>();
  if (start_offset > end_offset || end_offset > data.size() ||
      end_offset - start_offset > remaining_bytes) {
    throw Error(
        "the file is truncated: tensor {:?} has data_offsets [{}, {}], but the data has {} bytes",
        name, start_offset, end_offset, data.size());
  }
  remaining_bytes -= end_offset - start_offset;
  Tensor tensor{entry.at("shape").get<TensorShape>(), {}};
  double expected_bytes = sizeof(float);  // A double, so that the product cannot overflow.
  for (const std::size_t dimension : tensor.shape) expected_bytes *= static_cast<double>(dimension);
  if (expected_bytes == 0 || expected_bytes != static_cast<double>(end_offset - start_offset)) {
    throw Error("tensor {:?} has {} bytes, which does not match its shape [{}]", name,
                end_offset - start_offset, fmt::join(tensor.shape, ", "));
  }
  tensor.values.resize((end_offset - start_offset) / sizeof(float));
  std::memcpy(tensor.values.data(), &data[start_offset], end_offset - start_offset);
  check_finite(name, tensor);
  return tensor;
}

/// Throws unless `header` is that of a model in this format version.
const json& get_metadata(const json& header) {
  const auto metadata = header.find("__metadata__");
  if (metadata == header.end() || !metadata->contains("earmark"))
    throw Error("not an Earmark model");
  if (const auto version = metadata->at("earmark").get<std::string>();
      version != std::to_string(ModelFile::format_version)) {
    throw Error("the format version is {:?}, which needs a later Earmark", version);
  }
  return *metadata;
}

ModelFile parse_container(const json& header, std::string_view data, bool verify_checksum) {
  const json& metadata = get_metadata(header);

  TensorMap tensors;
  std::size_t remaining_bytes = data.size();
  for (const auto& [name, entry] : header.items()) {
    if (&entry != &metadata) tensors[name] = parse_tensor(name, entry, data, remaining_bytes);
  }
  ModelFile file{.recipe = {}, .classes = {}, .weights = Weights(std::move(tensors))};
  if (remaining_bytes != 0 ||
      (verify_checksum && metadata.at("sha256") != compute_checksum(metadata, file.weights))) {
    throw Error("the file is corrupt: its checksum does not match");
  }
  json::parse(metadata.at("classes").get<std::string>()).get_to(file.classes);
  const json recipe = json::parse(metadata.at("recipe").get<std::string>());
  for (const auto& [name, value] : recipe.items()) {
    file.recipe.set_value(name, value.get<SettingValue>());
  }
  return file;
}

}  // namespace

void check_class_names(const std::vector<std::string>& names, std::size_t min_count) {
  if (names.size() < min_count || names.size() > max_class_count) {
    throw Error("a model needs from {} to {} classes, not {}", min_count, max_class_count,
                names.size());
  }
  for (const auto& name : names) {
    if (name.empty() || name != sanitise_text(name)) {
      throw Error("the class name \"{}\" is not one line of UTF-8 text", sanitise_text(name));
    }
    if (std::ranges::count(names, name) > 1) throw Error("two classes have the name {:?}", name);
  }
}

ModelFile ModelFile::from_file(const std::filesystem::path& path) {
  return parse(read_file(path, max_file_bytes));
}

ModelFile ModelFile::parse(std::string_view bytes, bool verify_checksum) {
  HeaderSize header_bytes = 0;
  if (bytes.empty()) throw Error("the file is empty");
  if (bytes.size() <= sizeof header_bytes || bytes[sizeof header_bytes] != '{')
    throw Error("not an Earmark model");
  std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  bytes.remove_prefix(sizeof header_bytes);
  if (header_bytes > max_header_bytes) throw Error("not an Earmark model");
  if (header_bytes > bytes.size())
    throw Error("the file is truncated: it has {} of its header's {} bytes", bytes.size(),
                header_bytes);
  try {
    return parse_container(json::parse(bytes.substr(0, header_bytes)), bytes.substr(header_bytes),
                           verify_checksum);
  } catch (const json::exception&) {
    throw Error("the file is corrupt: its JSON header is invalid");
  }
}

std::string ModelFile::serialise() const {
  json metadata{{"earmark", std::to_string(format_version)},
                {"recipe", json(recipe.get_values()).dump()},
                {"classes", json(classes).dump()}};
  metadata["sha256"] = compute_checksum(metadata, weights);

  json header{{"__metadata__", metadata}};
  std::size_t data_bytes = 0;
  for (const auto& [name, tensor] : weights.get_tensors()) {
    check_finite(name, *tensor);
    const std::size_t start_offset = data_bytes;
    data_bytes += tensor->values.size() * sizeof(float);
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor->shape}, {"data_offsets", {start_offset, data_bytes}}};
  }
  std::string header_text = header.dump();
  header_text.resize((header_text.size() + 7) / 8 * 8, ' ');
  const HeaderSize header_bytes = header_text.size();
  if (header_bytes > max_header_bytes) {
    throw Error(
        "the model's header has {} bytes, over the limit of {}: shorten the class names or select",
        header_bytes, max_header_bytes);
  }
  const std::size_t file_bytes = sizeof header_bytes + header_bytes + data_bytes;
  if (file_bytes > max_file_bytes) {
    throw Error("the model file has {} bytes, over the limit of {} MiB", file_bytes,
                max_file_bytes >> 20U);
  }
  std::string bytes;
  bytes.reserve(file_bytes);
  bytes.append(reinterpret_cast<const char*>(&header_bytes), sizeof header_bytes)
      .append(header_text);
  for (const auto& [name, tensor] : weights.get_tensors()) {
    bytes.append(reinterpret_cast<const char*>(tensor->values.data()),
                 tensor->values.size() * sizeof(float));
  }
  return bytes;
}

}  // namespace earmark
