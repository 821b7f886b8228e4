#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace takt::detail {

/// The text of a cron expression, cut into its fields. What they mean is up to a dialect.
class cron_expression {
public:
  /// Throws `std::invalid_argument` for text that is no cron expression in any dialect.
  explicit cron_expression(std::string_view input);

  /// The text as it was given, with one space between its fields.
  [[nodiscard]] const std::string& text() const { return text_; }

  /// For a macro, these are the fields that it stands for in a crontab.
  [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }

  [[nodiscard]] bool is_macro() const { return text_.starts_with('@'); }

  /// The fields were inside AWS's `cron(...)`.
  [[nodiscard]] bool is_wrapped() const { return wrapped_; }

  /// Throws `std::invalid_argument`, with a message that quotes the expression.
  [[noreturn]] void refuse(std::string_view reason) const;

private:
  void refuse_other_notations() const;
  [[nodiscard]] std::string_view expand_macro() const;

  std::string text_;
  std::vector<std::string> fields_;
  bool wrapped_ = false;
};

} // namespace takt::detail
