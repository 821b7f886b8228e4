takt_add_test(core
  cancel_test.cpp
  corner_test.cpp
  deadline_queue_test.cpp
  deadlock_test.cpp
  delay_test.cpp
  failure_test.cpp
  guest_test.cpp
  handle_test.cpp
  invoke_test.cpp
  last_moment_test.cpp
  lateness_histogram_test.cpp
  lifetime_test.cpp
  limit_test.cpp
  next_run_test.cpp
  pool_test.cpp
  reschedule_test.cpp
  series_test.cpp
  shutdown_test.cpp
  task_memory_test.cpp
  time_span_test.cpp
  timeline_test.cpp
  virtual_time_test.cpp
  wall_clock_test.cpp)

# The sanitizers need file descriptors of their own.
if(NOT TAKT_SANITIZE)
  target_sources(test_core PRIVATE descriptor_limit_test.cpp)
endif()

# Clang's ThreadSanitizer does not let a program replace operator new.
if(NOT TAKT_SANITIZE MATCHES "thread")
  target_sources(test_core PRIVATE allocation_test.cpp)
endif()

# A sanitizer's runtime must be loaded first, which rules out preloading.
find_library(TAKT_FAKETIME_LIBRARY libfaketime.so.1 PATH_SUFFIXES faketime)
if(TAKT_FAKETIME_LIBRARY AND NOT TAKT_SANITIZE)
  takt_add_test(real_clock_steps real_clock_steps.cpp)
  set_property(TEST real_clock_steps PROPERTY ENVIRONMENT
    LD_PRELOAD=${TAKT_FAKETIME_LIBRARY} FAKETIME=+0 FAKETIME_NO_CACHE=1
    FAKETIME_DONT_FAKE_MONOTONIC=1)
endif()

if(NOT TAKT_SANITIZE)
  takt_add_test(unsafe_hints unsafe_hints_test.cpp)
  target_compile_definitions(test_unsafe_hints PRIVATE
    BOOST_ASIO_CONCURRENCY_HINT_1=BOOST_ASIO_CONCURRENCY_HINT_UNSAFE
    BOOST_ASIO_CONCURRENCY_HINT_DEFAULT=BOOST_ASIO_CONCURRENCY_HINT_UNSAFE)
endif()
