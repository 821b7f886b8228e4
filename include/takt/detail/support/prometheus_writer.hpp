#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace takt::detail {

/// Writes version 0.0.4 of Prometheus's text format, whatever the locale.
class prometheus_writer {
public:
  /// A name, and a value in valid UTF-8.
  using label = std::pair<std::string_view, std::string_view>;

  static std::string format(std::uint64_t count) { return std::to_string(count); }

  static std::string format(std::chrono::duration<double> time) {
    std::array<char, 64> digits{};
    char* const first = digits.data();
    return {
        first,
        std::to_chars(first, first + digits.size(), time.count(), std::chars_format::fixed).ptr};
  }

  /// Begins the metric that the next samples belong to.
  void family(std::string_view name, std::string_view type, std::string_view help) {
    family_ = name;
    append({"# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n"});
  }

  void sample(std::initializer_list<label> labels, auto value, std::string_view suffix = {}) {
    append({family_, suffix});
    std::string_view separator = "{";
    for (const auto& [name, content] : labels) {
      append({std::exchange(separator, ","), name, "=\""});
      append_escaped(content);
      text += '"';
    }
    append({labels.size() == 0 ? " " : "} ", format(value), "\n"});
  }

  std::string text;

private:
  void append(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts)
      text += part;
  }

  void append_escaped(std::string_view content) {
    for (const char byte : content) {
      if (byte == '\\' || byte == '"' || byte == '\n')
        text += '\\';
      text += byte == '\n' ? 'n' : byte;
    }
  }

  std::string_view family_;
};

} // namespace takt::detail
