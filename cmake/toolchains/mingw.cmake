# 64-bit Windows with Debian's MinGW. Its other variant, win32, has no std::thread before GCC 13.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# Each function that is not inlined gets sections of its own. Unoptimized, a large test has more
# than the assembler can name, and a small one takes minutes to link.
set(CMAKE_CXX_FLAGS_INIT "-O1 -Wa,-mbig-obj")
# This C library does not declare that a failed assert ends the program, so GCC follows a null
# pointer past one, and warns. At -O1 it also warns of reading an optional that it has tested.
string(APPEND CMAKE_CXX_FLAGS_INIT " -Wno-stringop-overflow -Wno-maybe-uninitialized")
# This library's own semaphore can miss a wake-up. The destructor of a std::stop_callback waits on
# one while the callback runs on another thread, and would hang.
string(APPEND CMAKE_CXX_FLAGS_INIT " -D_GLIBCXX_USE_POSIX_SEMAPHORE")

include(${CMAKE_CURRENT_LIST_DIR}/target_libraries_only.cmake)
