// The worker process of `index` and `report`, and the encoding of its messages (see JobBatch).
#include "tool/index/index_worker.hpp"

#include <sys/prctl.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/algorithms.hpp"
#include "model/event_model.hpp"
#include "model/settings_json.hpp"
#include "tool/index/file_indexer.hpp"
#include "tool/index/process_pool.hpp"

template <>
struct nlohmann::adl_serializer<earmark::Duration> {
  static void to_json(json& value, earmark::Duration time) { value = time.count(); }
  static void from_json(const json& value, earmark::Duration& time) {
    time = earmark::Duration{value.get<std::int64_t>()};
  }
};

namespace earmark {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Segment, start, end, label, confidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AudioSignature, fingerprint, embedding)
}  // namespace earmark

namespace earmark::tool {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrackRecord, track_number, channel_number, rate_hz,
                                   channel_count, duration, segments, details, events, signature)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRecord, path, error, tracks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EventConfig, model, threshold, min_gap)

namespace {

using nlohmann::json;

/// A configuration's options, and the files of its model and its network. Those are empty for a
/// built-in model, and for the default network.
using SetupEntry = std::tuple<Settings::Map, std::string, std::string>;
/// A configuration, whose `model` is empty for no events, and its model's file unless built in.
using EventSetupEntry = std::pair<EventConfig, std::string>;
using Request = std::pair<std::size_t, std::string>;

// Unlike JSON text, MessagePack preserves strings that are not UTF-8.
std::string encode_message(const json& value) {
  std::string bytes;
  json::to_msgpack(value, bytes);
  return bytes;
}

SharedModel parse_model(const std::string& file_bytes) {
  return std::make_shared<const Model>(ModelFile::parse(file_bytes, false));
}

EventSetupEntry encode_event_setup(const LoadedEventConfig& loaded) {
  if (!loaded.config) return {};
  return {*loaded.config,
          is_builtin_model(loaded.config->model) ? "" : loaded.model->get_file().serialise()};
}

LoadedEventConfig decode_event_setup(const EventSetupEntry& entry) {
  const auto& [config, model_bytes] = entry;
  if (config.model.empty()) return {};
  return {std::make_shared<EventConfig>(config),
          model_bytes.empty()
              ? load_event_model(config.model)
              : std::make_shared<const EventModel>(ModelFile::parse(model_bytes, false))};
}

std::vector<FileIndexer> decode_worker_setup(const std::string& message) {
  return transform_to<std::vector<FileIndexer>>(json::from_msgpack(message), [](const json& entry) {
    const auto [values, model_bytes, network_bytes] = entry.at(0).get<SetupEntry>();
    const auto options = parse_settings<AnalysisOptions>(Settings(values));
    const auto network = std::make_shared<const SignatureNetwork>(SignatureNetwork{
        {}, {}, network_bytes.empty() ? load_model("default") : parse_model(network_bytes)});
    return FileIndexer(options,
                       model_bytes.empty()
                           ? load_index_model(options.model.value_or("default"), network)
                           : parse_model(model_bytes),
                       network->model, decode_event_setup(entry.at(1).get<EventSetupEntry>()));
  });
}

}  // namespace

std::string encode_worker_setup(const std::vector<JobConfig>& configs) {
  return encode_message(transform_to<std::vector<std::pair<SetupEntry, EventSetupEntry>>>(
      configs, [](const JobConfig& config) {
        const LoadedConfig* loaded = config.first;
        const SetupEntry entry{
            loaded->options.get_values(),
            is_builtin_model(loaded->config->model) ? "" : loaded->model->get_file().serialise(),
            loaded->network == get_default_network() ? "" : loaded->network->file_bytes};
        return std::pair(entry, encode_event_setup(*config.second));
      }));
}

std::string encode_worker_request(std::size_t config_index, const std::string& path) {
  return encode_message(Request{config_index, path});
}

FileRecord decode_worker_result(const std::string& message) { return json::from_msgpack(message); }

// NOLINTNEXTLINE(bugprone-exception-escape): the abort is reported as a crash of that job.
void run_index_worker() noexcept {
  prctl(PR_SET_NAME, "earmark");  // Otherwise ps and top show "exe", from /proc/self/exe.
  MessageChannel channel(worker_socket_descriptor);
  channel.send_message({});
  const auto setup = channel.receive_message();
  const auto indexers = setup ? decode_worker_setup(setup->payload) : std::vector<FileIndexer>{};
  const auto send_heartbeat = [&](double fraction) { channel.send_message({}, fraction); };
  while (const auto request = channel.receive_message()) {
    send_heartbeat(0);
    const auto [config_index, path] = json::from_msgpack(request->payload).get<Request>();
    channel.send_message(
        encode_message(indexers.at(config_index).analyse_file(path, send_heartbeat)));
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace earmark::tool
