find_package(OpenSSL 3 QUIET)
if(NOT OpenSSL_FOUND)
  message(STATUS "takt: http_server was left out, because OpenSSL 3 (libssl-dev) was not found")
  return()
endif()

# Beast is slow to compile, so the program and its test share one unit.
add_library(http_server_core OBJECT server.cpp)
target_link_libraries(http_server_core PUBLIC takt::takt OpenSSL::SSL)
takt_development_flags(http_server_core)

takt_add_program(http_server main.cpp)
target_link_libraries(http_server PRIVATE http_server_core)
set_target_properties(http_server PROPERTIES # Beside the other examples.
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
