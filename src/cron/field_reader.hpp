#pragma once

#include "cron/dialects.hpp"
#include "cron/expression.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace takt::detail {

/// The values of one field.
struct field_rules {
  std::string_view name;
  unsigned min;
  unsigned max;
  std::string_view also{};                   // what else it may hold, for messages
  std::span<const std::string_view> names{}; // of the values from `min` up
  bool cyclic = true;                        // `min` follows `max`, so a range may wrap
  bool max_is_min = false;                   // 7 is Sunday again
  bool monday_first = false;                 // as in `weekday_numbers`

  /// How many different values there are.
  [[nodiscard]] unsigned size() const { return max - min + (max_is_min ? 0 : 1); }
};

/// Reads the pieces of one field, and knows enough to say what is wrong with them. Any member may
/// throw `std::invalid_argument`.
class field_reader {
public:
  field_reader(const cron_expression& expression, std::string_view field, const field_rules& rules,
               item_syntax syntax)
      : expression_(expression), field_(field), rules_(rules), syntax_(syntax) {}

  /// The parts between commas.
  [[nodiscard]] std::vector<std::string_view> items() const;

  /// The values of an item in the forms that every field has: `*`, `a` or `a-b`, each with an
  /// optional `/step`.
  [[nodiscard]] std::vector<unsigned> expand(std::string_view item) const;

  /// The values of all items, in no order and with repeats.
  [[nodiscard]] std::vector<unsigned> expand_all() const;

  /// A number or a name.
  [[nodiscard]] unsigned value(std::string_view piece) const;
  [[nodiscard]] std::optional<unsigned> find_value(std::string_view piece) const;

  /// A number that is not a value of the field. Messages call it a `role`.
  [[nodiscard]] unsigned number(std::string_view piece, std::string_view role, unsigned min,
                                unsigned max) const;

private:
  struct range {
    unsigned first;
    unsigned last; // below `first` if the range wraps
  };

  [[nodiscard]] range read_range(std::string_view piece, bool has_step) const;
  [[nodiscard]] unsigned read_step(std::string_view piece, std::string_view span) const;

  [[noreturn]] void refuse(const std::string& reason) const;
  [[noreturn]] void refuse_piece(std::string_view piece, std::string_view role,
                                 const std::string& allowed) const;

  const cron_expression& expression_;
  std::string_view field_;
  field_rules rules_;
  item_syntax syntax_;
};

/// Whether an item of `field` is `*` or `?`, with no step that leaves a value out.
bool is_unrestricted(std::string_view field);

} // namespace takt::detail
