#pragma once

// Fields on their way to and from PostgreSQL. Neither depends on a setting such as `DateStyle`.

#include "durable/text.hpp"

#include <takt/job_record.hpp>

#include <libpq-fe.h>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace takt::detail::postgres {

/// Builds an array parameter.
class array_text {
public:
  void add(std::string_view text) {
    text_ += '"';
    for (const char byte : text) {
      if (byte == '"' || byte == '\\')
        text_ += '\\';
      text_ += byte;
    }
    text_ += "\",";
  }

  void add(std::int64_t number) { (text_ += std::to_string(number)) += ','; }

  void add(const std::optional<store_time>& time) {
    if (time)
      add(durable::format_time(*time) + "+00");
    else
      text_ += "NULL,";
  }

  [[nodiscard]] std::string finish() && {
    if (text_.back() == ',')
      text_.pop_back();
    return std::move(text_) + '}';
  }

private:
  std::string text_ = "{";
};

/// Reads one row of a binary result, from left to right.
class row_reader {
public:
  row_reader(const PGresult& result, int row) noexcept : result_(result), row_(row) {}

  /// Each returns false for a value that does not fit.
  bool read(std::string& text) {
    const auto bytes = next();
    text = bytes.value_or("");
    return bytes.has_value();
  }

  bool read(std::int64_t& number) {
    const std::string_view bytes = next().value_or("");
    std::uint64_t bits = 0;
    for (const char byte : bytes)
      bits = bits << 8 | static_cast<unsigned char>(byte);
    number = static_cast<std::int64_t>(bits);
    return bytes.size() == sizeof number;
  }

  bool read(bool& flag) {
    const std::string_view bytes = next().value_or("");
    flag = bytes == "\1";
    return bytes.size() == 1;
  }

  /// A `timestamptz` counts microseconds from 2000.
  bool read(std::optional<store_time>& time) {
    constexpr store_time origin = std::chrono::sys_days{std::chrono::year{2000} / 1 / 1};
    const bool is_null = PQgetisnull(&result_, row_, column_) != 0;
    std::int64_t count = 0;
    const bool has_count = read(count);
    const std::chrono::microseconds offset{count};
    if (has_count && offset >= store_time{} - origin && offset < durable::end_of_time - origin)
      time = origin + offset;
    return is_null || time;
  }

private:
  std::optional<std::string_view> next() {
    const int column = column_++;
    if (PQgetisnull(&result_, row_, column) != 0)
      return std::nullopt;
    return std::string_view{PQgetvalue(&result_, row_, column),
                            static_cast<std::size_t>(PQgetlength(&result_, row_, column))};
  }

  const PGresult& result_;
  int row_;
  int column_ = 0;
};

} // namespace takt::detail::postgres
