if(NOT TARGET takt::calendar)
  return()
endif()

# The slow search in the property test reads the zones itself.
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(cctz QUIET REQUIRED)

takt_add_test(calendar
  clock_change_test.cpp
  daily_at_test.cpp
  description_test.cpp
  dialect_test.cpp
  inference_test.cpp
  property_test.cpp
  refusal_test.cpp
  search_test.cpp
  syntax_test.cpp
  value_test.cpp
  zone_file_test.cpp
  zone_test.cpp)
target_link_libraries(test_calendar PRIVATE takt::calendar cctz::cctz)
if(WIN32)
  target_sources(test_calendar PRIVATE windows_test.cpp)
  set_source_files_properties(windows_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

takt_add_program(check_cases check_cases.cpp)
target_link_libraries(check_cases PRIVATE takt::calendar)

option(TAKT_FUZZ "Build the libFuzzer target fuzz_cron (needs Clang)" OFF)
set(src ${PROJECT_SOURCE_DIR}/src)
if(TAKT_FUZZ)
  # The library is compiled again, to instrument it.
  get_target_property(sources takt_calendar SOURCES)
  list(TRANSFORM sources PREPEND ${src}/)
  takt_add_program(fuzz_cron fuzz_cron.cpp ${sources})
  takt_compile_as_one_unit(fuzz_cron)
  target_link_libraries(fuzz_cron PRIVATE cctz::cctz)
  set(fuzz_flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz_cron PRIVATE ${fuzz_flags})
  target_link_options(fuzz_cron PRIVATE ${fuzz_flags})
else()
  # Not built, but it gives clang-tidy and editors a compile command for the file.
  add_library(fuzz_cron OBJECT EXCLUDE_FROM_ALL fuzz_cron.cpp)
  target_link_libraries(fuzz_cron PRIVATE takt::takt)
endif()
target_include_directories(fuzz_cron PRIVATE ${src})
