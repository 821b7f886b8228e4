# find_package(takt) defines takt::takt. It also defines takt::calendar, takt::durable, takt::sqlite
# and takt::postgres, each if it was installed and its library is found. Name one in `COMPONENTS` to
# insist on it.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/boost.cmake")
if(takt_boost_problem)
  set(takt_FOUND FALSE)
  set(takt_NOT_FOUND_MESSAGE "${takt_boost_problem}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/takt-targets.cmake")

include("${CMAKE_CURRENT_LIST_DIR}/components.cmake")
foreach(takt_component IN LISTS takt_components)
  set(takt_package ${takt_${takt_component}_package})
  set(takt_targets "${CMAKE_CURRENT_LIST_DIR}/takt-${takt_component}-targets.cmake")
  set(takt_${takt_component}_FOUND FALSE)
  if(NOT EXISTS "${takt_targets}")
    set(takt_${takt_component}_problem "This takt was built without takt::${takt_component}.")
    continue()
  endif()
  if(takt_package)
    list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
    find_package(${takt_package} ${takt_${takt_component}_version} QUIET)
    list(POP_FRONT CMAKE_MODULE_PATH)
    if(NOT ${takt_package}_FOUND)
      set(takt_${takt_component}_problem
        "takt::${takt_component} needs ${takt_${takt_component}_needs}, which was not found.")
      continue()
    endif()
  endif()
  include("${takt_targets}")
  set(takt_${takt_component}_FOUND TRUE)
endforeach()

foreach(takt_component IN LISTS takt_FIND_COMPONENTS)
  if(takt_FIND_REQUIRED_${takt_component} AND NOT takt_${takt_component}_FOUND)
    set(takt_FOUND FALSE)
    set(takt_NOT_FOUND_MESSAGE "${takt_${takt_component}_problem}")
    if(NOT takt_NOT_FOUND_MESSAGE)
      list(JOIN takt_components ", " takt_NOT_FOUND_MESSAGE)
      string(PREPEND takt_NOT_FOUND_MESSAGE "takt has no component ${takt_component}, only ")
    endif()
  endif()
endforeach()
