// Reads a file into memory, with a size limit.
#pragma once

#include <glib.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"

namespace earmark {

/// A file that cannot be opened, or whose contents are invalid.
class FileError : public Error {
 public:
  explicit FileError(std::error_code code) : Error("{}", code.message()), code_(code) {}
  /// Prefixes the message of `cause` with `file_description`.
  FileError(const std::string& file_description, const Error& cause)
      : Error("{}: {}", file_description, cause.what()) {
    if (const auto* file_error = dynamic_cast<const FileError*>(&cause)) code_ = file_error->code_;
  }

  static FileError from_errno() { return FileError({errno, std::generic_category()}); }
  /// The system's error. It is 0 if the file was read, but its contents are invalid.
  std::error_code get_code() const { return code_; }

 private:
  std::error_code code_;
};

/// Returns the file's contents. Error messages omit `path`, which the caller adds.
inline std::string read_file(const std::filesystem::path& path, std::size_t max_size_bytes) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) throw FileError(error);
  if (size > max_size_bytes)
    throw Error("is larger than the limit of {} MiB", max_size_bytes >> 20U);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw FileError::from_errno();
  }
  return bytes;
}

}  // namespace earmark
