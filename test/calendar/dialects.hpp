#pragma once

#include <takt/calendar.hpp>

#include <array>
#include <string_view>
#include <utility>

namespace takt::test {

inline constexpr auto dialects = std::to_array<std::pair<std::string_view, cron_dialect>>(
    {{"crontab", cron_dialect::crontab},
     {"kubernetes", cron_dialect::kubernetes},
     {"spring", cron_dialect::spring},
     {"quartz", cron_dialect::quartz},
     {"aws", cron_dialect::aws}});

} // namespace takt::test
