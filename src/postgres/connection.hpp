#pragma once

// A libpq connection in which every step has a deadline, and every failure is a `durable_error`.

#include <takt/durable_error.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace takt::detail::postgres {

using deadline = std::chrono::steady_clock::time_point;
using result_ptr = std::unique_ptr<PGresult, void (*)(PGresult*)>;

/// Returns `url` without white space at its ends.
/// @throws std::invalid_argument if it is malformed, or a message of libpq's could show a password.
std::string checked_url(std::string_view url);

/// It must be closed after any error but one that the server sent about a statement.
class connection {
public:
  explicit connection(std::string url) : url_(std::move(url)) {}

  [[nodiscard]] const std::string& url() const noexcept { return url_; }
  [[nodiscard]] bool is_open() const noexcept { return handle_ != nullptr; }

  /// An attempt that outlasts `limit` goes on, and the next call waits for that one.
  void open(deadline limit);
  void close() noexcept { handle_.reset(); }

  /// Runs one statement. Its parameters are text, and its result is binary.
  result_ptr query(const std::string& sql, std::span<const std::string> parameters, deadline limit);
  /// Runs several statements as one transaction.
  void execute(const std::string& sql, deadline limit);

private:
  using handle = std::unique_ptr<PGconn, void (*)(PGconn*)>;

  static handle connect(const std::string& url, std::chrono::seconds timeout);
  /// Throws unless the attempt has given a connection that takt can use.
  static handle prepare(handle opened);
  result_ptr await_result(deadline limit);
  void await_input(bool or_output, deadline limit);
  void cancel_query();
  void check(bool is_ok) const;

  std::string url_;
  handle handle_{nullptr, PQfinish};
  std::future<handle> attempt_;
  std::future<void> cancellation_;
};

} // namespace takt::detail::postgres
