# Folders go by subject, but programs go by the support header that their files include. Such files
# use the same few callable types, so the library's templates are instantiated once for them all.

takt_add_test(api_sync
  invoke/invoke_test.cpp
  scheduler/borrowed_executor_test.cpp
  scheduler/deadlock_test.cpp
  scheduler/lifetime_test.cpp
  scheduler/max_pending_test.cpp
  scheduling/one_shot_test.cpp
  scheduling/series_test.cpp
  scheduling/timeline_test.cpp
  scheduling/wall_clock_test.cpp
  shutdown/shutdown_test.cpp
  task/cancel_test.cpp
  task/failure_test.cpp
  task/handle_test.cpp
  task/reschedule_test.cpp
  threads/pool_test.cpp
  time_span/time_span_test.cpp
  virtual_time/virtual_time_test.cpp)

takt_add_test(api_async
  cancel_after/cancel_after_handler_test.cpp
  cancel_after/cancel_after_test.cpp
  metrics/metrics_test.cpp
  options/executor_test.cpp
  options/invalid_argument_test.cpp
  options/jitter_test.cpp
  options/owner_test.cpp
  options/throwing_executor_test.cpp
  options/timeout_test.cpp
  scheduler/async_sleep_test.cpp
  scheduler/stats_and_hooks_test.cpp
  scheduling/retry_control_test.cpp
  scheduling/retry_test.cpp
  scheduling/wall_order_test.cpp
  scheduling/wall_step_test.cpp
  scope/guide_pattern_test.cpp
  scope/scope_coroutine_test.cpp
  scope/scope_test.cpp
  shutdown/async_shutdown_test.cpp
  shutdown/drain_test.cpp
  shutdown/teardown_test.cpp
  task/async_wait_test.cpp
  task/pause_and_run_now_test.cpp
  task/unread_failure_test.cpp
  task_body/asio_habits_test.cpp
  task_body/coroutine_test.cpp
  task_body/lazy_body_test.cpp
  task_body/run_isolation_test.cpp
  threads/elastic_pool_test.cpp
  threads/held_threads_test.cpp
  tokens/completion_order_test.cpp
  tokens/token_test.cpp)

takt_add_test(api_timers
  options/slack_test.cpp
  rate_limiter/rate_limiter_test.cpp
  timer/same_as_asio_test.cpp
  timer/timer_test.cpp
  virtual_time/worker_pool_test.cpp
  watchdog/watchdog_lifetime_test.cpp
  watchdog/watchdog_real_time_test.cpp
  watchdog/watchdog_test.cpp)

takt_add_test(api_queue
  queue/async_call_test.cpp
  queue/batch_test.cpp
  queue/blocking_queue_test.cpp
  queue/closing_test.cpp
  queue/contention_test.cpp
  queue/delay_queue_test.cpp
  queue/exception_safety_test.cpp
  queue/large_queue_test.cpp
  queue/queue_lifetime_test.cpp
  queue/queue_token_test.cpp)

# The sanitizers need file descriptors of their own.
if(NOT TAKT_SANITIZE)
  target_sources(test_api_sync PRIVATE scheduler/descriptor_limit_test.cpp)
endif()

# Clang's ThreadSanitizer does not let a program replace operator new.
if(NOT TAKT_SANITIZE MATCHES "thread")
  target_sources(test_api_sync PRIVATE scheduler/out_of_memory_test.cpp)
endif()

# A sanitizer's runtime must be loaded first, which rules out preloading.
find_library(TAKT_FAKETIME_LIBRARY libfaketime.so.1 PATH_SUFFIXES faketime)
if(TAKT_FAKETIME_LIBRARY AND NOT TAKT_SANITIZE)
  takt_add_test(real_clock_steps scheduling/real_clock_step_test.cpp)
  set_property(TEST real_clock_steps PROPERTY ENVIRONMENT
    LD_PRELOAD=${TAKT_FAKETIME_LIBRARY} FAKETIME=+0 FAKETIME_NO_CACHE=1
    FAKETIME_DONT_FAKE_MONOTONIC=1)
else()
  takt_skip_test(real_clock_steps "it needs to preload libfaketime")
endif()

if(NOT TAKT_SANITIZE)
  takt_add_test(unsafe_hints threads/unsafe_hints_test.cpp)
  target_compile_definitions(test_unsafe_hints PRIVATE
    BOOST_ASIO_CONCURRENCY_HINT_1=BOOST_ASIO_CONCURRENCY_HINT_UNSAFE
    BOOST_ASIO_CONCURRENCY_HINT_DEFAULT=BOOST_ASIO_CONCURRENCY_HINT_UNSAFE)
endif()
