#pragma once

// Thin owners of SQLite's two handles. Every failure is a `durable_error` that names the file.

#include <takt/durable_error.hpp>
#include <takt/job_record.hpp>

#include <sqlite3.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace takt::detail::sqlite {

class database {
public:
  explicit database(std::string file);
  database(const database&) = delete;

  [[nodiscard]] sqlite3* get() const noexcept { return handle_.get(); }
  [[nodiscard]] const std::string& file() const noexcept { return file_; }

  /// Until when to wait for another connection's lock.
  void set_deadline(std::chrono::steady_clock::time_point deadline) { deadline_ = deadline; }

  /// Runs statements that have no parameters.
  void execute(const std::string& sql);

  /// Whether the file has been deleted or renamed. Writes would then go where nobody reads them.
  [[nodiscard]] bool has_moved() const;

  /// Throws unless `code` is a success.
  void check(int code) const;

private:
  [[nodiscard]] bool pause_for_lock() const;

  std::string file_;
  std::chrono::steady_clock::time_point deadline_{};
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

class statement {
public:
  statement(database& owner, const std::string& sql);

  /// Binds the next parameter. Text must stay valid until `next_row` has returned false.
  statement& operator<<(std::string_view text);
  statement& operator<<(std::int64_t number);
  statement& operator<<(const std::optional<store_time>& time);

  /// After the last row, it is ready for new parameters.
  bool next_row();

  /// Each reads the next column, and returns false if that has another type.
  bool read(std::string& text);
  bool read(std::int64_t& number);
  bool read(bool& flag);
  bool read(std::optional<store_time>& time);

private:
  database& owner_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_{nullptr, sqlite3_finalize};
  int parameters_ = 0;
  int columns_ = 0;
};

} // namespace takt::detail::sqlite
