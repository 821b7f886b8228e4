# Checks that every header includes only its own layer and the layers below it.
# Usage: cmake -P cmake/check_layers.cmake

cmake_minimum_required(VERSION 3.22)

# Lowest first. Each is a pattern for a path under include/takt, and the first match counts.
set(layers
  "detail/config.hpp"
  "time_span.hpp"
  "detail/support/.+"
  "(count_limit|errors|closed_error|policies|task_info|stats|threads|trigger|options).hpp"
  "detail/wheel/.+"
  "detail/exec/.+"
  "detail/engine/.+"
  "detail/task/.+|run_context.hpp|task_body.hpp"
  "detail/watchdog/.+"
  "detail/ops/.+"
  "detail/pool/.+"
  "detail/queue/.+"
  "[^/]+.hpp|durable/.+")

# The queues work without a scheduler, so they may not use its layers, although those are lower.
set(scheduler_headers "^(detail/(wheel|engine|task|watchdog|ops|pool)/|run_context.hpp|task_body.hpp)")

# Sets `result` to the index of the header's layer, or to -1.
function(layer_of header result)
  foreach(layer IN LISTS layers)
    if(header MATCHES "^(${layer})$")
      list(FIND layers "${layer}" index)
      set(${result} ${index} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${result} -1 PARENT_SCOPE)
endfunction()

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../include/takt)
file(GLOB_RECURSE headers RELATIVE ${root} ${root}/*)
if(NOT headers)
  message(FATAL_ERROR "There are no headers in ${root}")
endif()

set(problems "")
foreach(header IN LISTS headers)
  layer_of(${header} own_layer)
  if(own_layer EQUAL -1)
    string(APPEND problems " ${header} is in no layer\n")
    continue()
  endif()

  file(STRINGS ${root}/${header} includes REGEX "^ *# *include *(<takt/|\")")
  foreach(line IN LISTS includes)
    if(NOT line MATCHES "<takt/([a-z0-9_/]+\\.hpp)>")
      string(APPEND problems " ${header} must use a plain <takt/...> path in: ${line}\n")
      continue()
    endif()
    set(included ${CMAKE_MATCH_1})
    layer_of(${included} included_layer)
    if(included_layer GREATER own_layer)
      string(APPEND problems " ${header} includes ${included}, which is in a higher layer\n")
    elseif(header MATCHES "^detail/queue/" AND included MATCHES "${scheduler_headers}")
      string(APPEND problems " ${header} includes ${included}, which is part of the scheduler\n")
    endif()
  endforeach()
endforeach()

if(problems)
  message(FATAL_ERROR "Headers break the order of the layers:\n${problems}")
endif()
list(LENGTH headers count)
message(STATUS "${count} headers keep to their layers")
