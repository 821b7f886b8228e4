takt_add_test(integration server_test.cpp)
target_include_directories(test_integration PRIVATE ${PROJECT_SOURCE_DIR}/examples)

if(TARGET http_server AND UNIX)
  target_sources(test_integration PRIVATE http_server_test.cpp)
  target_link_libraries(test_integration PRIVATE http_server_core)
  target_compile_definitions(test_integration PRIVATE
    TAKT_HTTP_SERVER="$<TARGET_FILE:http_server>")
  add_dependencies(test_integration http_server)
else()
  takt_skip_test(integration_http_server "it needs POSIX, and the example http_server")
endif()

# Runs an example, if it is being built, with the given arguments. It must exit with 0.
function(takt_test_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LAUNCHER)
  if(TARGET ${name})
    add_test(NAME example_${name}
      COMMAND ${arg_LAUNCHER} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${name}>
        ${arg_UNPARSED_ARGUMENTS})
    set_tests_properties(example_${name} PROPERTIES LABELS example TIMEOUT 60)
  endif()
endfunction()

takt_test_example(timeline)
takt_test_example(reconnect)
takt_test_example(producer_consumer)
takt_test_example(daily_job "* * * ? * 1-7 *" Europe/Berlin quartz 1)
if(UNIX)
  takt_test_example(virtual_time)
  takt_test_example(idle_timeout LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/terminate_when_ready)
  takt_test_example(chat_server LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/terminate_when_ready)
else()
  takt_skip_test(example_virtual_time "it needs socketpair")
  takt_skip_test(example_idle_timeout "it is ended by a POSIX signal")
  takt_skip_test(example_chat_server "it is ended by a POSIX signal")
endif()
