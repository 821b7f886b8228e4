#pragma once

#include <takt/calendar.hpp>

#include <boost/test/unit_test.hpp>

#include <initializer_list>
#include <stdexcept>
#include <string_view>

namespace takt::test {

/// Checks that constructing a `Trigger` throws, with a message that holds each of `mentions`.
template <class Trigger = cron>
void check_refused(std::string_view text, std::string_view zone,
                   std::initializer_list<std::string_view> mentions, auto... dialect) {
  try {
    const Trigger trigger{text, zone, dialect...};
    BOOST_ERROR("accepted " << text << " in " << zone);
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    for (const std::string_view mention : mentions)
      BOOST_CHECK_MESSAGE(message.find(mention) != message.npos, message << " lacks " << mention);
  }
}

} // namespace takt::test
