// RAII wrappers of SQLite that throw on errors. Values are always bound, never formatted into SQL.
#pragma once

#include <sqlite3.h>

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace earmark::tool {

/// A running query, which the destructor resets. Error messages start with `file_name`.
class Statement {
 public:
  Statement(sqlite3_stmt* statement, const std::string& file_name)
      : statement_(statement, sqlite3_reset), file_name_(file_name) {}

  /// Advances to the next row. Returns false if there is none.
  bool step();
  bool is_null(int column_index) const {
    return sqlite3_column_type(statement_.get(), column_index) == SQLITE_NULL;
  }
  std::int64_t get_integer(int column_index) const {
    return sqlite3_column_int64(statement_.get(), column_index);
  }
  /// The view is valid until the next step().
  std::string_view get_bytes(int column_index) const;
  std::string get_text(int column_index) const { return std::string(get_bytes(column_index)); }

  void bind_value(std::integral auto value) {
    sqlite3_bind_int64(statement_.get(), ++bound_count_, value);
  }
  /// Binds TEXT, or a BLOB if `text` is not UTF-8, since other clients fail on invalid TEXT.
  void bind_value(const std::string& text);
  void bind_value(std::span<const std::byte> blob);
  template <typename T>
  void bind_value(const std::optional<T>& value) {
    if (value) return bind_value(*value);
    sqlite3_bind_null(statement_.get(), ++bound_count_);
  }

 private:
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_;
  const std::string& file_name_;
  int bound_count_ = 0;
};

class Database {
 public:
  /// An empty `file_name` opens a temporary database.
  Database(std::string file_name, bool create_if_missing);

  const std::string& get_file_name() const { return file_name_; }
  /// The absolute path, with symbolic links resolved.
  std::string get_path() const { return sqlite3_db_filename(connection_.get(), "main"); }
  bool is_read_only() const { return sqlite3_db_readonly(connection_.get(), "main") == 1; }
  void execute_script(const std::string& sql);

  using TextPredicate = std::function<bool(std::string_view text)>;
  /// Defines or replaces the SQL function `name`, which takes one argument.
  void define_predicate(const char* name, TextPredicate predicate);

  /// Prepared statements are cached by `sql`, so only one Statement for each may exist at a time.
  Statement prepare_query(std::string_view sql, const auto&... values) {
    Statement statement(prepare_cached(sql), file_name_);
    (statement.bind_value(values), ...);
    return statement;
  }
  /// Runs the statement to its end. Returns the first value of its first row, or 0.
  std::int64_t query_scalar(std::string_view sql, const auto&... values) {
    Statement statement = prepare_query(sql, values...);
    if (!statement.step()) return 0;
    const std::int64_t first_value = statement.get_integer(0);
    while (statement.step()) continue;
    return first_value;
  }

  /// Commits, or rolls back if `body` throws. With `is_write`, it first takes the write lock.
  void run_transaction(bool is_write, const auto& body) {
    execute_script(is_write ? "BEGIN IMMEDIATE" : "BEGIN");
    try {
      body();
      execute_script("COMMIT");
    } catch (...) {
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

 private:
  sqlite3_stmt* prepare_cached(std::string_view sql);

  std::string file_name_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
  std::map<std::string, std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>, std::less<>>
      statement_cache_;
};

}  // namespace earmark::tool
