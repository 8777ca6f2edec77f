// Stores an element's property values, and accepts a change only if the result is valid.
#include "common/property_store.hpp"

#include <utility>

namespace earmark::gst {
namespace {

Settings apply_changes(const Settings& settings, const PropertyStore::Changes& changes) {
  Settings::Map values = settings.get_values();
  for (const auto& [name, value] : changes) {
    values.erase(name);
    if (value) values.emplace(name, *value);
  }
  return Settings(std::move(values));
}

}  // namespace

Settings PropertyStore::get_committed_values() const {
  const std::scoped_lock lock(mutex_);
  return values_;
}

Settings PropertyStore::get_requested_values() const {
  const std::scoped_lock lock(mutex_);
  return apply_changes(values_, requested_changes_);
}

void PropertyStore::request_change(const std::string& name, std::optional<SettingValue> value) {
  const std::scoped_lock lock(mutex_);
  requested_changes_[name] = std::move(value);
}

PropertyStore::CommitResult PropertyStore::commit_changes(
    const std::function<void(const Settings&)>& validate_values) {
  const std::scoped_lock commit_lock(commit_mutex_);
  std::unique_lock lock(mutex_);
  const Changes changes = std::exchange(requested_changes_, {});
  lock.unlock();

  CommitResult result;
  const auto try_commit = [&](Changes candidates) -> std::exception_ptr {
    const Settings old_values = get_committed_values();
    Settings new_values = apply_changes(old_values, candidates);
    if (new_values == old_values) return nullptr;
    try {
      validate_values(new_values);
    } catch (const std::exception&) {
      return std::current_exception();
    }
    result.accepted_changes.merge(candidates);
    const std::scoped_lock values_lock(mutex_);
    values_ = std::move(new_values);
    return nullptr;
  };
  if (!try_commit(changes)) return result;
  for (const auto& change : changes) {
    if (auto error = try_commit({change})) result.errors.push_back(std::move(error));
  }
  return result;
}

}  // namespace earmark::gst
