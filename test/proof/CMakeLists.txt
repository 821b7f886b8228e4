takt_add_test(proof
  allocation_test.cpp
  destruction_test.cpp
  flood_test.cpp
  heap.cpp
  launch_test.cpp
  memory_test.cpp
  model_test.cpp
  race_test.cpp
  reentry_test.cpp)

# Without both, Asio allocates behind the back of the replaced operator new.
target_compile_definitions(test_proof PRIVATE
  BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC BOOST_ASIO_DISABLE_BOOST_ALIGN)

if(TAKT_SANITIZE MATCHES "thread" AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # The C++ driver would link an operator new of its own, which cannot be replaced.
  target_link_options(test_proof PRIVATE --driver-mode=gcc)
  target_link_libraries(test_proof PRIVATE ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
endif()
