#pragma once

// All of takt but the calendar, which is compiled: see <takt/calendar.hpp>.

#include <takt/detail/config.hpp>

#ifdef TAKT_SUPPORTED
#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>
#include <takt/invoke.hpp>
#include <takt/scheduler.hpp>
#include <takt/scope.hpp>
#include <takt/timer.hpp>
#include <takt/watchdog.hpp>
#endif
