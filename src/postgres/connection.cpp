#include "postgres/connection.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <winsock2.h>
#else
#include <poll.h>
#endif

namespace takt::detail::postgres {
namespace {

constexpr std::string_view white_space = " \t\r\n";

// libpq's messages have several lines.
std::string one_line(std::string_view message) {
  std::string line = "PostgreSQL:";
  while (message.find_first_not_of(white_space) != message.npos) {
    message.remove_prefix(message.find_first_not_of(white_space));
    const std::string_view word = message.substr(0, message.find_first_of(white_space));
    (line += ' ') += word;
    message.remove_prefix(word.size());
  }
  return line;
}

durable_errc reason_for(std::string_view sqlstate) {
  using enum durable_errc;
  constexpr std::array<std::pair<std::string_view, durable_errc>, 10> prefixes{{
      {"08", store_unreachable},
      {"57P", store_unreachable}, // The server is shutting down.
      {"57014", store_timed_out}, // statement_timeout
      {"55P03", store_timed_out}, // lock_timeout
      {"28", access_denied},
      {"42501", access_denied},
      {"25006", store_read_only},
      {"53100", store_full},
      {"XX001", store_corrupt},
      {"XX002", store_corrupt},
  }};
  for (const auto& [prefix, reason] : prefixes)
    if (sqlstate.starts_with(prefix))
      return reason;
  return store_failed;
}

// If a URL lacks its "@host", libpq takes the password for the port, and quotes it when it
// connects.
bool has_numeric_port(const PQconninfoOption* option) {
  for (; option->keyword; ++option)
    if (option->val && option->keyword == std::string_view{"port"})
      return std::string_view{option->val}.find_first_not_of("0123456789, ") == std::string::npos;
  return true;
}

// After a wrong separator or an empty value, the password is part of a value that errors quote.
bool has_misplaced_password(const PQconninfoOption* option) {
  for (; option->keyword; ++option) {
    const std::string_view value = option->val && *option->dispchar != '*' ? option->val : "";
    if (value.find("password=") != value.npos || value.find("Password=") != value.npos ||
        value.find("://") != value.npos)
      return true;
  }
  return false;
}

// For calls that block, and that nothing can interrupt. Unlike that of `std::async`, the future's
// destructor does not wait.
template <class Function>
auto in_background(Function function) {
  std::packaged_task<decltype(function())()> task{std::move(function)};
  auto result = task.get_future();
  std::thread{std::move(task)}.detach();
  return result;
}

// Returns false if the time ran out. A signal counts as readiness, since the caller looks again.
bool poll_socket(int socket, short events, int milliseconds) {
#ifdef _WIN32
  WSAPOLLFD watched{static_cast<SOCKET>(socket), events, 0};
  const int ready = ::WSAPoll(&watched, 1, milliseconds);
  if (ready < 0)
    throw std::system_error{::WSAGetLastError(), std::system_category(), "WSAPoll"};
#else
  pollfd watched{socket, events, 0};
  const int ready = ::poll(&watched, 1, milliseconds);
  if (ready < 0 && errno != EINTR)
    throw std::system_error{errno, std::generic_category(), "poll"};
#endif
  return ready != 0;
}

} // namespace

std::string checked_url(std::string_view url) {
  url.remove_prefix(std::min(url.find_first_not_of(white_space), url.size()));
  url = url.substr(0, url.find_last_not_of(white_space) + 1);
  if (url.empty())
    throw std::invalid_argument("takt: the PostgreSQL URL is empty");

  // libpq's own message would quote the text.
  std::string text{url};
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      PQconninfoParse(text.c_str(), nullptr), PQconninfoFree};
  if (!options || text.find('\0') != text.npos || !has_numeric_port(options.get()) ||
      has_misplaced_password(options.get()))
    throw std::invalid_argument(
        "takt: the PostgreSQL URL is malformed; expected postgresql://user:password@host/database "
        "with special characters percent-encoded, or libpq's keyword=value pairs");

  // libpq would take the rest of such a password for the host or database, and name it in errors.
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    const std::string_view rest = url.substr(url.find("//") + 2);
    const std::string_view after_user =
        rest.substr(std::min(rest.find_first_of("@/"), rest.size()));
    if (after_user.substr(0, after_user.find('?')).find('@', 1) != after_user.npos)
      throw std::invalid_argument("takt: the PostgreSQL URL has a stray @; in a user, password or "
                                  "database, write %40 for @ and %2F for /");
  }
  return text;
}

connection::handle connection::connect(const std::string& url, std::chrono::seconds timeout) {
  // What comes before `dbname` is a default, which the URL may override.
  const std::string seconds = std::to_string(timeout.count());
  const std::array<const char*, 5> keys{"connect_timeout", "fallback_application_name", "dbname",
                                        "client_encoding", nullptr};
  const std::array<const char*, 5> values{seconds.c_str(), "takt", url.c_str(), "UTF8", nullptr};
  return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

connection::handle connection::prepare(handle opened) {
  if (PQstatus(opened.get()) != CONNECTION_OK) {
    // There is no SQLSTATE for a failed connection.
    const std::string message = one_line(PQerrorMessage(opened.get()));
    const bool is_denied = PQconnectionNeedsPassword(opened.get()) != 0 ||
                           message.find("authentication failed") != message.npos ||
                           message.find("permission denied for") != message.npos ||
                           message.find("pg_hba.conf") != message.npos;
    throw durable_error{is_denied ? durable_errc::access_denied : durable_errc::store_unreachable,
                        message};
  }
  // Otherwise one error text that the database cannot hold would fail a whole batch, for ever.
  const char* const encoding = PQparameterStatus(opened.get(), "server_encoding");
  if (encoding && encoding != std::string_view{"UTF8"} && encoding != std::string_view{"SQL_ASCII"})
    throw durable_error{
        durable_errc::store_failed,
        one_line("the database's encoding is " + std::string{encoding} + ", and takt needs UTF8")};
  PQsetNoticeProcessor(opened.get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(opened.get(), 1);
  return opened;
}

// Even libpq's non-blocking connect blocks on DNS, and it does not move on from a silent host.
void connection::open(deadline limit) {
  const auto timeout =
      std::chrono::ceil<std::chrono::seconds>(limit - std::chrono::steady_clock::now());
  if (!attempt_.valid())
    attempt_ = in_background(
        [url = url_, timeout] { return connect(url, std::max(timeout, std::chrono::seconds{2})); });
  if (attempt_.wait_until(limit) != std::future_status::ready)
    throw durable_error{durable_errc::store_timed_out, one_line("while connecting")};
  handle_ = prepare(attempt_.get());
}

void connection::check(bool is_ok) const {
  if (!is_ok)
    throw durable_error{durable_errc::store_unreachable, one_line(PQerrorMessage(handle_.get()))};
}

result_ptr connection::query(const std::string& sql, std::span<const std::string> parameters,
                             deadline limit) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters)
    values.push_back(parameter.c_str());
  check(PQsendQueryParams(handle_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 1) != 0);
  return await_result(limit);
}

void connection::execute(const std::string& sql, deadline limit) {
  check(PQsendQuery(handle_.get(), sql.c_str()) != 0);
  await_result(limit);
}

// It reads on after the rows, because the commit that follows them can still fail.
result_ptr connection::await_result(deadline limit) {
  for (int unsent = 0; (unsent = PQflush(handle_.get())) != 0; await_input(true, limit))
    check(unsent > 0);
  result_ptr last{nullptr, PQclear};
  while (true) {
    while (PQisBusy(handle_.get()) != 0)
      await_input(false, limit);
    result_ptr next{PQgetResult(handle_.get()), PQclear};
    if (!next)
      break;
    if (!last || PQresultStatus(last.get()) != PGRES_FATAL_ERROR)
      last = std::move(next);
  }
  if (PQresultStatus(last.get()) != PGRES_FATAL_ERROR)
    return last;
  const char* const sqlstate = PQresultErrorField(last.get(), PG_DIAG_SQLSTATE);
  const char* const message = PQresultErrorField(last.get(), PG_DIAG_MESSAGE_PRIMARY);
  check(sqlstate && message);
  throw durable_error{reason_for(sqlstate), one_line(message)};
}

void connection::await_input(bool or_output, deadline limit) {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(limit - std::chrono::steady_clock::now());
  const int socket = PQsocket(handle_.get());
  check(socket >= 0);
  if (!poll_socket(socket, static_cast<short>(POLLIN | (or_output ? POLLOUT : 0)),
                   static_cast<int>(std::clamp<long long>(left.count(), 0, INT_MAX)))) {
    cancel_query();
    throw durable_error{durable_errc::store_timed_out, one_line("while waiting for a reply")};
  }
  check(PQconsumeInput(handle_.get()) != 0);
}

// A backend that waits for a lock does not notice that its client has gone, so each timeout would
// leave one more of them.
void connection::cancel_query() {
  if (cancellation_.valid() &&
      cancellation_.wait_for(std::chrono::seconds{}) != std::future_status::ready)
    return;
  const std::shared_ptr<PGcancel> request{PQgetCancel(handle_.get()), PQfreeCancel};
  cancellation_ = in_background([request] {
    std::array<char, 256> error{};
    PQcancel(request.get(), error.data(), error.size());
  });
}

} // namespace takt::detail::postgres
