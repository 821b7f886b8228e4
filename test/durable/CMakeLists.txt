if(NOT TARGET takt::durable)
  return()
endif()

# The protocol and the stores, with no Asio.
takt_add_test(durable_core memory_store_test.cpp text_test.cpp)
if(NOT TAKT_SANITIZE MATCHES "thread") # It has only one.
  target_sources(test_durable_core PRIVATE simulation_test.cpp)
endif()
target_include_directories(test_durable_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_durable_core PRIVATE takt::durable)
target_compile_definitions(test_durable_core PRIVATE
  TAKT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(TARGET takt::sqlite)
  find_package(SQLite3 QUIET REQUIRED)
  target_sources(test_durable_core PRIVATE sqlite_store_test.cpp)
  target_link_libraries(test_durable_core PRIVATE takt::sqlite SQLite::SQLite3)
endif()

takt_add_test(durable_api
  every_test.cpp
  fleet_test.cpp
  lifetime_test.cpp
  operator_test.cpp
  outage_test.cpp
  run_test.cpp)
target_link_libraries(test_durable_api PRIVATE takt::durable)

# Real processes and servers. The script runs the PostgreSQL store's tests, once it has a server.
if(TARGET takt::postgres)
  target_sources(test_durable_core PRIVATE postgres_store_test.cpp)
  target_link_libraries(test_durable_core PRIVATE takt::postgres)
endif()
if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  takt_skip_test(durable_processes "it starts, signals and preloads into native Linux processes")
  return()
elseif(NOT TARGET durable_jobs OR NOT TARGET takt::postgres)
  return()
endif()

find_package(Python3 QUIET COMPONENTS Interpreter)
find_library(TAKT_FAKETIME_MT_LIBRARY libfaketimeMT.so.1 PATH_SUFFIXES faketime)
set(TAKT_SERVERS "" CACHE PATH "Where ./dev has unpacked PostgreSQL and PgBouncer")
if(NOT TAKT_SERVERS OR NOT Python3_FOUND OR NOT TAKT_FAKETIME_MT_LIBRARY)
  message(STATUS "takt: the test durable_processes was left out; ./dev test provides for it")
  return()
endif()
add_test(NAME durable_processes
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/processes/run.py
    --servers ${TAKT_SERVERS}
    --program $<TARGET_FILE:durable_jobs>
    --store-tests $<TARGET_FILE:test_durable_core>
    --faketime ${TAKT_FAKETIME_MT_LIBRARY})
set_tests_properties(durable_processes PROPERTIES LABELS processes TIMEOUT 300)
