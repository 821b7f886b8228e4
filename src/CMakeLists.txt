option(TAKT_CALENDAR "Build takt::calendar (cron and time zones) if cctz is found" ON)
option(TAKT_DURABLE "Build takt::durable (durable jobs)" ON)
option(TAKT_SQLITE "Build takt::sqlite (a store for durable jobs) if SQLite is found" ON)
option(TAKT_POSTGRES "Build takt::postgres (a store for durable jobs) if libpq is found" ON)
option(TAKT_REQUIRE_COMPONENTS "Fail if a component that is ON cannot be built" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(${PROJECT_SOURCE_DIR}/cmake/components.cmake)

# Defines takt::<name>, unless it is switched off or lacks what it needs.
function(takt_add_component name)
  string(TOUPPER TAKT_${name} option)
  set(base ${takt_${name}_base})
  set(package ${takt_${name}_package})
  set(boost "")
  takt_boost_is_modular(modular)
  if(modular AND takt_${name}_boost)
    set(boost Boost::${takt_${name}_boost})
  endif()

  set(problem "")
  if(NOT ${option})
    set(problem "${option} is OFF")
  elseif(NOT TARGET takt::${base})
    set(problem "takt::${base} was left out")
  elseif(boost AND NOT TARGET "${boost}")
    set(problem "BOOST_INCLUDE_LIBRARIES leaves out ${takt_${name}_boost}")
  elseif(package)
    find_package(${package} ${takt_${name}_version} QUIET)
    if(NOT ${package}_FOUND)
      set(problem "${takt_${name}_needs} was not found")
    endif()
  endif()
  if(problem AND ${option} AND TAKT_REQUIRE_COMPONENTS)
    message(FATAL_ERROR "${option} is ON, but takt::${name} cannot be built, because ${problem}.")
  elseif(problem)
    message(STATUS "takt: takt::${name} was left out, because ${problem}")
    return()
  endif()

  add_library(takt_${name} ${ARGN})
  add_library(takt::${name} ALIAS takt_${name})
  # The files are small and share their standard headers, so one unit compiles several times faster.
  set_target_properties(takt_${name} PROPERTIES
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)"
    EXPORT_NAME ${name}
    POSITION_INDEPENDENT_CODE ON
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_include_directories(takt_${name} PRIVATE .)
  target_link_libraries(takt_${name} PUBLIC takt::${base} PRIVATE ${takt_${name}_target})
  # Where Boost is part of the build, CMake would let takt's warnings apply to its headers.
  foreach(target IN LISTS takt_boost_targets boost)
    target_include_directories(takt_${name} SYSTEM PRIVATE
      $<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>)
  endforeach()
  takt_development_flags(takt_${name})

  # No declaration is marked for export, so a shared library exports them all.
  set_target_properties(takt_${name} PROPERTIES
    CXX_VISIBILITY_PRESET default
    WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(MINGW) # Its linker stops doing so by itself at the first dllexport in any header.
    target_link_options(takt_${name} PRIVATE LINKER:--export-all-symbols)
  endif()

  # A parent project compiles a component only if it links to it.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT TAKT_INSTALL)
    set_target_properties(takt_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

takt_add_component(calendar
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

takt_add_component(durable
  durable/coordinator.cpp
  durable/driver_threads.cpp
  durable/memory_store.cpp
  durable/replica.cpp
  durable/replica_requests.cpp
  durable/text.cpp
  durable/tracked_job.cpp
  durable/tracked_run.cpp
  durable/transitions.cpp)

takt_add_component(sqlite sqlite/database.cpp sqlite/sqlite_store.cpp)

takt_add_component(postgres postgres/connection.cpp postgres/postgres_store.cpp)
