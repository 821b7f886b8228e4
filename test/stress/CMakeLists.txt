takt_add_test(stress
  allocation_failure_test.cpp
  destruction_test.cpp
  flood_test.cpp
  heap.cpp
  launch_test.cpp
  memory_test.cpp
  model_test.cpp
  race_test.cpp
  reentry_test.cpp
  watchdog_model_test.cpp
  watchdog_race_test.cpp)

# Without both, Asio allocates behind the back of the replaced operator new.
target_compile_definitions(test_stress PRIVATE
  BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC BOOST_ASIO_DISABLE_BOOST_ALIGN)

if(TAKT_SANITIZE MATCHES "thread" AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # The C++ driver would link an operator new of its own, which cannot be replaced.
  target_link_options(test_stress PRIVATE --driver-mode=gcc)
  target_link_libraries(test_stress PRIVATE ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
endif()
