// Scans files and directories, and brings their records in an index up to date.
#include "tool/index/index_update.hpp"

#include <glib/gstdio.h>

#include <charconv>

#include "base/algorithms.hpp"
#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "formats/time_format.hpp"
#include "tool/index/config_selector.hpp"
#include "tool/index/index_worker.hpp"
#include "tool/index/process_pool.hpp"
#include "tool/input/directory_walk.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// Records are committed in batches, since a commit syncs. A kill loses at most this much work.
constexpr std::chrono::seconds commit_interval{2};

/// One of N disjoint subsets of the files, chosen by a hash of the path.
class FileShard {
 public:
  explicit FileShard(const std::string& text) {
    const char* end = text.data() + text.size();
    const char* slash = std::from_chars(text.data(), end, shard_number_).ptr;
    if (*slash != '/' || std::from_chars(slash + 1, end, shard_count_).ptr != end ||
        shard_number_ < 1 || shard_number_ > shard_count_)
      throw Error("--part is {:?}, but must be K/N with 1 <= K <= N, such as 3/10", text);
  }

  bool contains_path(const std::string& path) const {
    if (shard_count_ == 1) return true;
    const GlibString hash(g_compute_checksum_for_string(G_CHECKSUM_MD5, path.c_str(), -1));
    return std::stoull(std::string(hash.get(), 12), nullptr, 16) % shard_count_ ==
           shard_number_ - 1;
  }

 private:
  std::size_t shard_number_ = 0;
  std::size_t shard_count_ = 0;
};

/// Sets `file_stat` or `error`, or neither if `path` is not a regular file.
FileRecord stat_file(const std::string& path) {
  GStatBuf status;
  if (g_stat(path.c_str(), &status) != 0 || g_access(path.c_str(), R_OK) != 0)
    return {.path = path, .error = g_strerror(errno)};
  if (!S_ISREG(status.st_mode)) return {path};
  return {path, FileStat{status.st_size,
                         status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec}};
}

bool is_under_root(const std::string& path, const std::string& root) {
  return path.starts_with(root) &&
         (path.size() == root.size() || path[root.size()] == '/' || root == "/");
}

class IndexUpdater {
 public:
  IndexUpdater(IndexFile& index_file, const UpdateOptions& options)
      : index_file_(index_file), options_(options), shard_(options.shard) {}

  IndexUpdateStats run_update(const Arguments& arguments) {
    for (const auto& argument : arguments.positional_arguments) scan_path(argument);
    index_file_.run_read_transaction([&] {
      for (FileRecord& record : index_file_.read_records())
        stored_records_[record.path] = std::move(record);
    });
    // These workers start up while this process loads and hashes the models.
    pool_.start_workers(std::ranges::count_if(
        scanned_records_, [&](const auto& entry) { return is_new_or_modified(entry.second); }));
    ConfigSelector selector(index_file_, arguments.options,
                            find_most_frequent_config(&FileRecord::config),
                            options_.upgrades_network);
    EventConfigSelector event_selector(options_.indexing.events, find_event_defaults(),
                                       options_.upgrades_network);
    const std::vector<FileRecord> jobs = plan_jobs(selector, event_selector);
    if (options_.indexing.analysis.model) index_file_.update_model_name(*selector.get_config({}));
    if (options_.indexing.events.overrides.model)
      index_file_.update_model_name(*event_selector.get_loaded_config({}).config);
    analyse_files(jobs, selector, event_selector);
    handle_missing_files();
    if (!jobs.empty()) index_file_.remove_unused_networks();
    return stats_;
  }

 private:
  void scan_path(const std::string& argument) {
    if (media::Location(argument).is_url())
      return report_error({.path = argument, .error = "a URL cannot be indexed"});
    console::show_progress("scanning " + argument);
    std::error_code error;
    fs::path root = fs::weakly_canonical(fs::absolute(argument, error), error);
    if (!root.has_filename()) root = root.parent_path();
    if (!error) static_cast<void>(fs::status(root, error));
    if (!root.empty()) roots_.push_back(root);
    if (error == std::errc::no_such_file_or_directory && options_.prunes_offline_files) return;
    if (!error && !is_existing_directory(root) && root.extension() == ".db")
      throw Error("{}: is an index: name it with --db, or add it to another with index --merge",
                  argument);
    if (error) return report_error({.path = argument, .error = error.message()});
    const auto record_directory_error = [&](const fs::path& directory,
                                            const std::string& error_message) {
      scanned_records_[directory] = {.path = directory, .error = error_message};
    };
    for (const fs::path& file : list_files_recursively(root, record_directory_error)) {
      if (file == index_file_.get_path() || file == index_file_.get_path() + "-journal") continue;
      if (FileRecord record = stat_file(file); record.file_stat || !record.error.empty())
        scanned_records_[file] = std::move(record);
    }
  }

  bool is_under_roots(const std::string& path) const {
    return std::ranges::any_of(roots_, [&](const auto& root) { return is_under_root(path, root); });
  }

  /// The configuration of the most audio files under `roots_`, with ties broken by the count in the
  /// whole index. Null if no audio file has one. `counts_failed_files` adds the records without
  /// tracks.
  template <typename Config>
  std::shared_ptr<Config> find_most_frequent_config(std::shared_ptr<Config> FileRecord::*member,
                                                    bool counts_failed_files = false) const {
    using FileCounts = std::pair<std::size_t, std::size_t>;  // under the roots, and in all
    std::map<Config*, FileCounts> file_counts{{nullptr, {}}};
    std::shared_ptr<Config> most_frequent;
    for (const auto& [path, record] : stored_records_) {
      const std::shared_ptr<Config>& config = record.*member;
      if (!config || (record.tracks.empty() && !counts_failed_files)) continue;
      FileCounts& counts = file_counts[config.get()];
      counts = {counts.first + (is_under_roots(path) ? 1 : 0), counts.second + 1};
      if (counts > file_counts[most_frequent.get()]) most_frequent = config;
    }
    return most_frequent;
  }

  /// A new file gets events if any audio file under `roots_` has them. If there is no such file,
  /// the whole index decides.
  EventConfigSelector::Defaults find_event_defaults() const {
    const SharedEventConfig config =
        find_most_frequent_config(&FileRecord::event_config, /*counts_failed_files=*/true);
    bool detects_events = config != nullptr;
    for (const auto& [path, record] : stored_records_) {
      if (!config || (record.tracks.empty() && !record.event_config) || !is_under_roots(path))
        continue;
      detects_events = record.event_config != nullptr;
      if (detects_events) break;
    }
    return {config, detects_events};
  }

  FileRecord get_stored_record(const std::string& path) const {
    const auto match = stored_records_.find(path);
    return match != stored_records_.end() ? match->second : FileRecord{};
  }

  /// Such a file is certain to need a worker, whatever its configuration.
  bool is_new_or_modified(const FileRecord& record) const {
    return record.file_stat && record.file_stat != get_stored_record(record.path).file_stat &&
           shard_.contains_path(record.path);
  }

  /// The files to analyse. The largest come first, so that the workers finish together.
  std::vector<FileRecord> plan_jobs(ConfigSelector& selector, EventConfigSelector& event_selector) {
    std::vector<FileRecord> jobs;
    std::vector<std::string> online_paths;
    for (const auto& [path, record] : scanned_records_) {
      if (!shard_.contains_path(path)) continue;
      const FileRecord stored_record = get_stored_record(path);
      if (!record.file_stat) {
        report_error(record);
        if (stored_record.tracks.empty() && stored_record.error != record.error) {
          pending_records_.emplace_back(record).config = selector.get_config(stored_record);
          pending_records_.back().event_config = stored_record.event_config;
        }
      } else if (stored_record.file_stat != record.file_stat ||
                 *stored_record.config != *selector.get_config(stored_record) ||
                 event_selector.needs_analysis(stored_record) ||
                 (options_.upgrades_network && !stored_record.config->has_tones) ||
                 (options_.retries_failed_files &&
                  (!stored_record.error.empty() || stored_record.tracks.empty()))) {
        jobs.push_back(record);
      } else {
        stats_.unchanged_count +=
            stored_record.tracks.empty() && stored_record.error.empty() ? 0 : 1;
        stats_.previous_error_count += stored_record.error.empty() ? 0 : 1;
        if (stored_record.is_offline) online_paths.push_back(path);
      }
    }
    index_file_.set_offline(online_paths, false);
    std::ranges::stable_sort(jobs, std::greater{}, get_size_bytes);
    return jobs;
  }

  static double get_size_bytes(const FileRecord& record) {
    return static_cast<double>(record.file_stat.value_or(FileStat{}).size_bytes);
  }

  void analyse_files(const std::vector<FileRecord>& jobs, ConfigSelector& selector,
                     EventConfigSelector& event_selector) {
    JobBatch batch;
    batch.stall_timeout = options_.indexing.stall_timeout;
    std::vector<JobConfig> configs;
    std::vector<JobConfig> job_configs;
    for (const FileRecord& job : jobs) {
      const FileRecord stored_record = get_stored_record(job.path);
      const JobConfig loaded{&selector.get_loaded_config(stored_record),
                             &event_selector.get_loaded_config(stored_record)};
      const std::size_t config_index = std::ranges::find(configs, loaded) - configs.begin();
      if (config_index == configs.size()) configs.push_back(loaded);
      batch.requests.push_back(encode_worker_request(config_index, job.path));
      job_configs.push_back(loaded);
    }
    batch.setup_message = encode_worker_setup(configs);

    const double total_bytes = 1 + sum_values(jobs, get_size_bytes);
    double completed_bytes = 0;
    std::size_t completed_job_count = 0;
    const auto complete_job = [&](std::size_t job_index, FileRecord record, bool is_final) {
      completed_bytes += get_size_bytes(jobs[job_index]);
      ++completed_job_count;
      record.config = job_configs[job_index].first->config;
      if (!record.tracks.empty() || !record.error.empty() ||
          get_stored_record(jobs[job_index].path).event_config)
        record.event_config = job_configs[job_index].second->config;
      // An error is transient if the file has changed or become inaccessible since the scan.
      is_final &=
          record.error.empty() || stat_file(record.path).file_stat == jobs[job_index].file_stat;
      if (is_final) record.file_stat = jobs[job_index].file_stat;
      add_record(std::move(record));
    };

    batch.on_result = [&](std::size_t job_index, const std::string& result) {
      complete_job(job_index, decode_worker_result(result), true);
    };
    batch.on_failure = [&](std::size_t job_index, const JobBatch::Failure& failure) {
      complete_job(job_index, {.path = jobs[job_index].path, .error = failure.error_message},
                   !failure.is_transient);
    };
    const auto start_time = Clock::now();
    auto last_commit_time = start_time;
    batch.on_progress = [&](const JobBatch::Progress& running_jobs) {
      double bytes = completed_bytes;
      for (const auto& [job_index, fraction] : running_jobs)
        bytes += fraction * get_size_bytes(jobs[job_index]);
      show_progress(bytes / total_bytes, completed_job_count, jobs.size(),
                    Clock::now() - start_time);
      if (Clock::now() - last_commit_time < commit_interval) return;
      index_file_.store_records(std::exchange(pending_records_, {}));
      last_commit_time = Clock::now();
    };
    pool_.run_jobs(batch);
    index_file_.store_records(std::exchange(pending_records_, {}));
    console::show_progress("");
  }

  static void show_progress(double fraction, std::size_t completed_count, std::size_t file_count,
                            Duration elapsed_time) {
    std::string text = fmt::format("{:3.0f}%  {} of {}", 100 * fraction, completed_count,
                                   format_count(file_count, "file"));
    if (fraction > 0 && elapsed_time > std::chrono::seconds{1}) {
      const std::string remaining_text = format_timestamp(
          from_seconds(std::min(to_seconds(elapsed_time) * (1 - fraction) / fraction, 1e9)));
      text += fmt::format(", {} left", remaining_text.substr(0, remaining_text.find('.')));
    }
    console::show_progress(text);
  }

  void add_record(FileRecord record) {
    if (!record.error.empty()) report_error(record);
    FileRecord& stored_record = stored_records_[record.path];
    // Keep the stored tracks if this analysis has none and the file is not known to have changed.
    if (record.tracks.empty() && !stored_record.tracks.empty() &&
        (!record.file_stat || record.file_stat == stored_record.file_stat))
      return;
    stored_record.tracks.resize(record.tracks.size());
    stats_.analysed_count += record.tracks.empty() ? 0 : 1;
    stats_.analysed_duration += record.get_total_duration();
    pending_records_.push_back(std::move(record));
  }

  void report_error(const FileRecord& record) {
    console::print_error(fmt::format("{}: {}", record.path, record.error));
    ++stats_.error_count;
  }

  // An unmounted directory cannot be told from an emptied or deleted one. So a missing file counts
  // as deleted only if other indexed audio still exists in or under its directory.
  void handle_missing_files() {
    std::set<fs::path> mounted_directories;
    for (const auto& [path, record] : scanned_records_) {
      if (!record.file_stat || !stored_records_.contains(path) ||
          stored_records_[path].tracks.empty())
        continue;
      for (fs::path directory = fs::path(path).parent_path();
           mounted_directories.insert(directory).second;)
        directory = directory.parent_path();
    }
    std::vector<std::string> removed_paths;
    std::vector<std::string> offline_paths;
    for (const auto& [path, record] : stored_records_) {
      const auto match = scanned_records_.find(path);
      if (match != scanned_records_.end() && (match->second.file_stat || record.tracks.empty()))
        continue;
      if (!is_under_roots(path)) continue;
      // The scan skips hidden files, but an earlier run may have had one as an argument.
      if (match == scanned_records_.end() && !record.tracks.empty() &&
          path.find("/.") != std::string::npos && stat_file(path).file_stat)
        continue;
      const bool is_deleted =
          match == scanned_records_.end() &&
          (record.tracks.empty() || mounted_directories.contains(fs::path(path).parent_path()));
      if (is_deleted || options_.prunes_offline_files) {
        removed_paths.push_back(path);
        stats_.removed_count += record.tracks.empty() ? 0 : 1;
      } else {
        if (!record.is_offline) offline_paths.push_back(path);
        ++stats_.offline_count;
      }
    }
    index_file_.remove_records(removed_paths);
    index_file_.set_offline(offline_paths, true);
  }

  IndexFile& index_file_;
  UpdateOptions options_;
  FileShard shard_;
  ProcessPool pool_{index_worker_subcommand};
  std::vector<std::string> roots_;
  std::map<std::string, FileRecord> scanned_records_;
  std::map<std::string, FileRecord> stored_records_;
  std::vector<FileRecord> pending_records_;
  IndexUpdateStats stats_;
};

}  // namespace

SettingsTable<IndexingOptions> IndexingOptions::make_table() {
  using namespace std::chrono_literals;
  using S = IndexingOptions;
  return {&S::analysis,
          &S::events,
          &S::jobs,
          {"timeout",
           &S::stall_timeout,
           {1s, 60s},
           "Time without progress after which a decoder has hung"}};
}

SettingsTable<UpdateOptions> UpdateOptions::make_table() {
  using S = UpdateOptions;
  return {
      &S::indexing,
      {"retry", &S::retries_failed_files,
       "Try the unchanged files again that had errors or were not media"},
      {"prune", &S::prunes_offline_files,
       "Also remove the records of files whose directories are missing or empty"},
      {"upgrade", &S::upgrades_network,
       "Analyse the files again that an earlier release's default model or event model analysed"},
      {"part", &S::shard, "Index only this shard of the files, such as 3/10"},
  };
}

IndexUpdateStats update_index(IndexFile& index_file, const Arguments& arguments,
                              const UpdateOptions& options) {
  if (const auto& model = options.indexing.analysis.model;
      model && find_model_tier(*model) == ResultTier::events)
    throw Error("--model is {}, a model of sound events: give it as --event-model", *model);
  return IndexUpdater(index_file, options).run_update(arguments);
}

}  // namespace earmark::tool
