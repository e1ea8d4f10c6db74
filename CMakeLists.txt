cmake_minimum_required(VERSION 3.22)
project(skillrun VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(SKILLRUN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(SKILLRUN_TESTS "Build the unit tests, which need cmocka" OFF)

include(cmake/flags.cmake)
include(cmake/layers.cmake)
include(cmake/embed.cmake)

add_subdirectory(common)
add_subdirectory(sandbox)
add_subdirectory(monitor)
add_subdirectory(cli)
embed_everything(embedded)
include(cmake/install.cmake)

if(SKILLRUN_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
