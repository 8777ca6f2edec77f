// Posts exceptions as error and warning messages, with a domain and a code for each cause.
#pragma once

#include <gst/gst.h>

#include <exception>
#include <functional>
#include <string>

#include "base/error.hpp"

namespace earmark::gst {

/// What the element was processing when an Error was thrown.
enum class ErrorContext { settings, caps, data };

/// A property that does not suit the stream. Its context is always ErrorContext::settings.
class SettingsError : public Error {
 public:
  using Error::Error;
};

void post_error(GstElement* element, const std::exception& error, ErrorContext context);
/// Posts a warning that a property keeps its previous value because of `error`.
void post_rejection_warning(GstElement* element, const std::exception& error);

/// Calls `check_settings`, and posts any Error that it throws as a warning.
void warn_on_error(GstElement* element, const std::function<void()>& check_settings);

}  // namespace earmark::gst
