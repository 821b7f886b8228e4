option(TAKT_CALENDAR "Build takt::calendar (cron and time zones) if cctz is found" ON)

if(NOT TAKT_CALENDAR)
  message(STATUS "takt: the calendar was left out, because TAKT_CALENDAR is OFF")
  return()
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(cctz QUIET)
if(NOT cctz_FOUND)
  message(STATUS "takt: the calendar was left out, because cctz (libcctz-dev) was not found")
  return()
endif()

add_library(takt_calendar
  calendar.cpp
  cron/description.cpp
  cron/expression.cpp
  cron/field_reader.cpp
  cron/inference.cpp
  cron/parser.cpp
  cron/search.cpp
  cron/time_of_day.cpp
  text.cpp
  zone/advice.cpp
  zone/database.cpp
  zone/format.cpp
  zone/loader.cpp
  zone/posix_tz.cpp
  zone/rules.cpp
  zone/tzif.cpp
  zone/utc_offset.cpp
  zoned_search.cpp)
add_library(takt::calendar ALIAS takt_calendar)
# The files are small and share their standard headers, so one unit compiles several times faster.
set_target_properties(takt_calendar PROPERTIES
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)"
  EXPORT_NAME calendar
  POSITION_INDEPENDENT_CODE ON
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(takt_calendar PRIVATE .)
target_link_libraries(takt_calendar PUBLIC takt::takt PRIVATE cctz::cctz)
takt_development_flags(takt_calendar)

# A parent project compiles the calendar only if it links to it.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TAKT_INSTALL)
  set_target_properties(takt_calendar PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
