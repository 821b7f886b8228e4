#include "sqlite/database.hpp"

#include "durable/text.hpp"

#include <system_error>
#include <thread>
#include <utility>

namespace takt::detail::sqlite {
namespace {

durable_errc reason_for(int code) {
  switch (code) {
  case SQLITE_BUSY:
  case SQLITE_LOCKED:
    return durable_errc::store_timed_out;
  case SQLITE_CANTOPEN:
    return durable_errc::store_unreachable;
  case SQLITE_PERM:
    return durable_errc::access_denied;
  case SQLITE_READONLY:
    return durable_errc::store_read_only;
  case SQLITE_FULL:
    return durable_errc::store_full;
  case SQLITE_CORRUPT:
  case SQLITE_NOTADB:
    return durable_errc::store_corrupt;
  default:
    return durable_errc::store_failed;
  }
}

} // namespace

database::database(std::string file) : file_(std::move(file)) {
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(file_.c_str(), &opened,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  check(code);
  // SQLite's own timeout is per lock, not per call, and soon sleeps for 100 ms at a time.
  sqlite3_busy_handler(
      get(), [](void* self, int) { return static_cast<database*>(self)->pause_for_lock() ? 1 : 0; },
      this);
}

bool database::pause_for_lock() const {
  std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return std::chrono::steady_clock::now() < deadline_;
}

void database::execute(const std::string& sql) {
  // A change of journal mode can be busy without calling the handler.
  int code = SQLITE_OK;
  do
    code = sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr);
  while (code == SQLITE_BUSY && pause_for_lock());
  check(code);
}

bool database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return;
  std::string details = file_ + ": " + sqlite3_errmsg(get());
  // On Windows the number is not an errno.
  const std::error_code cause{
      code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(get()) : 0,
      std::system_category()};
  if (cause)
    details += " (" + cause.message() + ')';
  const bool is_full = cause == std::errc::no_space_on_device || cause == std::errc::file_too_large;
  throw durable_error{is_full ? durable_errc::store_full : reason_for(code), details};
}

statement::statement(database& owner, const std::string& sql) : owner_(owner) {
  sqlite3_stmt* prepared = nullptr;
  owner.check(sqlite3_prepare_v2(owner.get(), sql.c_str(), -1, &prepared, nullptr));
  handle_.reset(prepared);
}

statement& statement::operator<<(std::string_view text) {
  owner_.check(sqlite3_bind_text64(handle_.get(), ++parameters_, text.data(), text.size(),
                                   SQLITE_STATIC, SQLITE_UTF8));
  return *this;
}

statement& statement::operator<<(std::int64_t number) {
  owner_.check(sqlite3_bind_int64(handle_.get(), ++parameters_, number));
  return *this;
}

statement& statement::operator<<(const std::optional<store_time>& time) {
  ++parameters_;
  owner_.check(time ? sqlite3_bind_text(handle_.get(), parameters_,
                                        durable::format_time(*time).c_str(), -1, SQLITE_TRANSIENT)
                    : sqlite3_bind_null(handle_.get(), parameters_));
  return *this;
}

bool statement::next_row() {
  parameters_ = columns_ = 0;
  const int code = sqlite3_step(handle_.get());
  owner_.check(code);
  if (code == SQLITE_ROW)
    return true;
  owner_.check(sqlite3_reset(handle_.get()));
  return false;
}

bool statement::read(std::string& text) {
  const int column = columns_++;
  if (sqlite3_column_type(handle_.get(), column) != SQLITE_TEXT)
    return false;
  const auto* const first =
      reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  text.assign(first, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column)));
  return true;
}

bool statement::read(std::int64_t& number) {
  const int column = columns_++;
  const bool is_integer = sqlite3_column_type(handle_.get(), column) == SQLITE_INTEGER;
  number = sqlite3_column_int64(handle_.get(), column);
  return is_integer;
}

bool statement::read(bool& flag) {
  std::int64_t number = 0;
  const bool is_integer = read(number);
  flag = number != 0;
  return is_integer;
}

bool statement::read(std::optional<store_time>& time) {
  const bool is_null = sqlite3_column_type(handle_.get(), columns_) == SQLITE_NULL;
  std::string text;
  time = read(text) ? durable::parse_time(text) : std::nullopt;
  return is_null || time;
}

} // namespace takt::detail::sqlite
