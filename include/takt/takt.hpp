#pragma once

// All of takt but its compiled parts: see <takt/calendar.hpp> and <takt/durable.hpp>.

#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>
#include <takt/every.hpp>
#include <takt/invoke.hpp>
#include <takt/metrics.hpp>
#include <takt/rate_limiter.hpp>
#include <takt/scheduler.hpp>
#include <takt/scope.hpp>
#include <takt/timer.hpp>
#include <takt/version.hpp>
#include <takt/watchdog.hpp>
