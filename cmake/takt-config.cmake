# find_package(takt) defines takt::takt. It also defines takt::calendar if that was installed and
# cctz is found; ask for `COMPONENTS calendar` to insist on it.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/boost.cmake")
if(takt_boost_problem)
  set(takt_FOUND FALSE)
  set(takt_NOT_FOUND_MESSAGE "${takt_boost_problem}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/takt-targets.cmake")

set(takt_calendar_FOUND FALSE)
set(takt_calendar_problem "This takt was built without takt::calendar.")
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/takt-calendar-targets.cmake")
  list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
  find_package(cctz QUIET)
  list(POP_FRONT CMAKE_MODULE_PATH)
  if(cctz_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/takt-calendar-targets.cmake")
    set(takt_calendar_FOUND TRUE)
  else()
    set(takt_calendar_problem "takt::calendar needs cctz (libcctz-dev), which was not found.")
  endif()
endif()

foreach(takt_component IN LISTS takt_FIND_COMPONENTS)
  if(takt_FIND_REQUIRED_${takt_component} AND NOT takt_${takt_component}_FOUND)
    set(takt_FOUND FALSE)
    if(takt_component STREQUAL "calendar")
      set(takt_NOT_FOUND_MESSAGE "${takt_calendar_problem}")
    else()
      set(takt_NOT_FOUND_MESSAGE "takt's only component is calendar, not ${takt_component}.")
    endif()
  endif()
endforeach()
