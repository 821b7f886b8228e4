include_directories(.)

takt_add_program(growth harness/harness.cpp scheduler/growth.cpp)
takt_add_program(queues queue/queues.cpp)
takt_add_program(waiters queue/batches.cpp queue/limiters.cpp queue/waiters.cpp)

takt_add_program(takt_bench
  harness/harness.cpp
  harness/main.cpp
  peers/asio_headline.cpp
  peers/asio_variations.cpp
  scheduler/echo.cpp
  scheduler/takt_headline.cpp
  scheduler/takt_variations.cpp
  scheduler/timer.cpp
  scheduler/watchdog.cpp)

if(TARGET takt::calendar)
  target_sources(takt_bench PRIVATE scheduler/calendar.cpp)
  target_link_libraries(takt_bench PRIVATE takt::calendar)
endif()

# A peer that is not found is left out, and run.py reports it as skipped.
function(takt_add_peer name header)
  find_path(TAKT_${name}_INCLUDE_DIR ${header})
  set(found ${TAKT_${name}_INCLUDE_DIR})
  foreach(library IN LISTS ARGN)
    find_library(TAKT_${library}_LIBRARY ${library})
    list(APPEND libraries ${TAKT_${library}_LIBRARY})
  endforeach()
  if("${found};${libraries}" MATCHES "-NOTFOUND")
    message(STATUS "takt: the benchmark leaves out ${name}, which was not found")
    return()
  endif()
  target_sources(takt_bench PRIVATE peers/${name}.cpp)
  target_include_directories(takt_bench SYSTEM PRIVATE ${found})
  target_link_libraries(takt_bench PRIVATE ${libraries})
endfunction()

# libev also defines some of libevent's functions, so libevent must be linked first.
takt_add_peer(libevent event2/thread.h event_core event_pthreads)
takt_add_peer(libuv uv.h uv)
takt_add_peer(libev ev.h ev)

# run.py compiles this one itself; the target only makes it known to tools such as clang-tidy.
add_library(takt_small_program OBJECT EXCLUDE_FROM_ALL scheduler/small_program.cpp)
target_link_libraries(takt_small_program PRIVATE takt::takt)
takt_development_flags(takt_small_program)

# What run.py needs to time the compiler: one word per line.
file(GENERATE OUTPUT compiler.txt CONTENT "${CMAKE_CXX_COMPILER}
-I$<JOIN:$<TARGET_PROPERTY:takt_bench,INCLUDE_DIRECTORIES>,\n-I>
")
