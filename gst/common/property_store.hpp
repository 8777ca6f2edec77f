// Stores an element's property values, and accepts a change only if the result is valid.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <optional>

#include "base/settings.hpp"

namespace earmark::gst {

/// Changes are requested one at a time and committed together, so that one g_object_set() can
/// change properties that constrain each other. Thread-safe.
class PropertyStore {
 public:
  /// The new value of each property. A null value unsets it.
  using Changes = std::map<std::string, std::optional<SettingValue>>;

  struct CommitResult {
    Changes accepted_changes;
    std::vector<std::exception_ptr> errors;  ///< one for each rejected change
  };

  Settings get_committed_values() const;
  /// Includes the changes that are not yet committed.
  Settings get_requested_values() const;
  void request_change(const std::string& name, std::optional<SettingValue> value);
  /// Accepts all requested changes unless `validate_values` throws for the result. If it does,
  /// accepts each change for which it does not.
  CommitResult commit_changes(const std::function<void(const Settings&)>& validate_values);

 private:
  std::mutex commit_mutex_;  ///< held during validation, which may read the values
  mutable std::mutex mutex_;
  Settings values_;
  Changes requested_changes_;
};

}  // namespace earmark::gst
