// RAII wrappers of SQLite that throw on errors.
#include "tool/index/database.hpp"

#include <glib.h>

#include <filesystem>

namespace earmark::tool {
namespace {

constexpr int busy_timeout_ms = 600'000;

[[noreturn]] void throw_sqlite_error(sqlite3* connection, const std::string& file_name) {
  const int error_code = sqlite3_errcode(connection);
  const int system_errno = sqlite3_system_errno(connection);
  if (error_code == SQLITE_NOTADB) throw Error("{}: not an Earmark index", file_name);
  if ((error_code == SQLITE_CANTOPEN || error_code == SQLITE_IOERR) && system_errno != 0)
    throw Error("{}: {}", file_name, g_strerror(system_errno));
  throw Error("{}: {}", file_name, sqlite3_errmsg(connection));
}

}  // namespace

bool Statement::step() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE)
    throw_sqlite_error(sqlite3_db_handle(statement_.get()), file_name_);
  return status == SQLITE_ROW;
}

std::string_view Statement::get_bytes(int column_index) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_index));
  if (data == nullptr) return "";
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column_index))};
}

void Statement::bind_value(const std::string& text) {
  if (!g_utf8_validate(text.data(), std::ssize(text), nullptr))
    return bind_value(std::as_bytes(std::span(text)));
  sqlite3_bind_text64(statement_.get(), ++bound_count_, text.data(), text.size(), SQLITE_TRANSIENT,
                      SQLITE_UTF8);
}

void Statement::bind_value(std::span<const std::byte> blob) {
  // A null pointer would bind NULL, not an empty BLOB.
  const void* data = blob.empty() ? "" : static_cast<const void*>(blob.data());
  sqlite3_bind_blob64(statement_.get(), ++bound_count_, data, blob.size(), SQLITE_TRANSIENT);
}

// A reader also requests write access, so that it can roll back the journal of a killed writer.
Database::Database(std::string file_name, bool create_if_missing)
    : file_name_(std::move(file_name)) {
  // An absolute path stops SQLite from interpreting the names ":memory:" and "file:...".
  const std::string path = file_name_.empty() ? "" : std::filesystem::absolute(file_name_);
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(
      path.c_str(), &connection,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create_if_missing ? SQLITE_OPEN_CREATE : 0),
      nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) throw_sqlite_error(connection, file_name_);
  sqlite3_busy_timeout(connection, busy_timeout_ms);
  execute_script("PRAGMA foreign_keys = ON");
}

void Database::execute_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    throw_sqlite_error(connection_.get(), file_name_);
}

void Database::define_predicate(const char* name, TextPredicate predicate) {
  const auto call_predicate = [](sqlite3_context* context, int /*count*/,
                                 sqlite3_value** values) noexcept {
    const auto* data = static_cast<const char*>(sqlite3_value_blob(values[0]));
    const std::string_view text(data, sqlite3_value_bytes(values[0]));
    sqlite3_result_int(context, (*static_cast<TextPredicate*>(sqlite3_user_data(context)))(text));
  };
  const auto delete_predicate = [](void* data) { delete static_cast<TextPredicate*>(data); };
  if (sqlite3_create_function_v2(connection_.get(), name, 1, SQLITE_UTF8,
                                 new TextPredicate(std::move(predicate)), call_predicate, nullptr,
                                 nullptr, delete_predicate) != SQLITE_OK)
    throw_sqlite_error(connection_.get(), file_name_);
}

sqlite3_stmt* Database::prepare_cached(std::string_view sql) {
  if (const auto cached = statement_cache_.find(sql); cached != statement_cache_.end())
    return cached->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                         nullptr) != SQLITE_OK)
    throw_sqlite_error(connection_.get(), file_name_);
  statement_cache_.try_emplace(std::string(sql), statement, sqlite3_finalize);
  return statement;
}

}  // namespace earmark::tool
