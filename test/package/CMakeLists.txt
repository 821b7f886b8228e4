# The script `run` builds these files, from outside the checkout. This target is never built, but
# it gives clang-tidy and editors their compile commands.
add_library(package_sources OBJECT EXCLUDE_FROM_ALL
  consumer/main.cpp plain/answer.cpp plain/main.cpp)
target_link_libraries(package_sources PRIVATE takt::takt)
takt_development_flags(package_sources)
target_compile_definitions(package_sources PRIVATE WITH_STORES)
if(TARGET takt::calendar)
  target_compile_definitions(package_sources PRIVATE WITH_CALENDAR)
endif()
