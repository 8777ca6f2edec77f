// Posts exceptions as error and warning messages, with a domain and a code for each cause.
#include "common/error_messages.hpp"

#include "base/files.hpp"

namespace earmark::gst {
namespace {

std::pair<GQuark, int> get_domain_and_code(const std::exception& error, ErrorContext context) {
  if (const auto* file_error = dynamic_cast<const FileError*>(&error)) {
    if (file_error->get_code() == std::errc::no_such_file_or_directory)
      return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    return {GST_RESOURCE_ERROR,
            file_error->get_code() ? GST_RESOURCE_ERROR_OPEN_READ : GST_RESOURCE_ERROR_READ};
  }
  if (dynamic_cast<const Error*>(&error) == nullptr)
    return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
  if (context == ErrorContext::settings || dynamic_cast<const SettingsError*>(&error) != nullptr)
    return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
  if (context == ErrorContext::caps) return {GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION};
  return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
}

void post_message(GstElement* element, GstMessageType type, std::pair<GQuark, int> domain_and_code,
                  const std::string& text) {
  gst_element_message_full(element, type, domain_and_code.first, domain_and_code.second,
                           g_utf8_make_valid(text.c_str(), -1), nullptr, __FILE__, __func__,
                           __LINE__);
}

}  // namespace

void post_error(GstElement* element, const std::exception& error, ErrorContext context) {
  post_message(element, GST_MESSAGE_ERROR, get_domain_and_code(error, context), error.what());
}

void post_rejection_warning(GstElement* element, const std::exception& error) {
  post_message(element, GST_MESSAGE_WARNING, get_domain_and_code(error, ErrorContext::settings),
               fmt::format("{}; keeping the previous value", error.what()));
}

void warn_on_error(GstElement* element, const std::function<void()>& check_settings) {
  try {
    check_settings();
  } catch (const Error& error) {
    post_message(element, GST_MESSAGE_WARNING, get_domain_and_code(error, ErrorContext::settings),
                 error.what());
  }
}

}  // namespace earmark::gst
