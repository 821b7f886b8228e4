# Prometheus's own tool checks the metrics, and the alerts of docs/metrics.md.

if(TAKT_SANITIZE OR NOT TARGET takt::durable)
  return()
endif()
find_program(TAKT_PROMTOOL promtool HINTS ${TAKT_SERVERS}/bin)
if(NOT TAKT_PROMTOOL OR CMAKE_CROSSCOMPILING)
  message(STATUS "takt: the tests with promtool were left out; ./dev test provides for them")
  return()
endif()

takt_add_program(print_metrics print_metrics.cpp)
target_link_libraries(print_metrics PRIVATE takt::durable)
add_test(NAME prometheus_metrics COMMAND sh -ec [[text=$("$0"); printf '%s\n' "$text" | "$1" check metrics]]
  $<TARGET_FILE:print_metrics> ${TAKT_PROMTOOL})

set(page ${PROJECT_SOURCE_DIR}/docs/metrics.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```yaml\n([^`]*)```" block "${text}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/alerts.yml "${CMAKE_MATCH_1}")
configure_file(alerts_test.yml . COPYONLY)
add_test(NAME prometheus_alerts COMMAND ${TAKT_PROMTOOL} test rules alerts_test.yml)
