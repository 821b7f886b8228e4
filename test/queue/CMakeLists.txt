takt_add_test(queue
  async_test.cpp
  blocking_test.cpp
  delay_test.cpp
  failure_test.cpp
  lifetime_test.cpp
  stress_test.cpp
  token_test.cpp)
