# 32-bit x86 Linux, whose time_t has 32 bits too, with Debian's cross compiler.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(CMAKE_CXX_COMPILER i686-linux-gnu-g++)

include(${CMAKE_CURRENT_LIST_DIR}/target_libraries_only.cmake)
