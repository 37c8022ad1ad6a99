cmake_minimum_required(VERSION 3.25)
project(heddle VERSION 0.1.0 DESCRIPTION "Build compute kernels at run time" LANGUAGES C CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(FATAL_ERROR
          "Heddle needs Linux on x86-64, not ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

option(HEDDLE_BUILD_TOOLS "Build the tools" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_BUILD_TESTS "Build the tests, and the tools" OFF)
option(HEDDLE_UNITY_BUILD "Compile the sources of each folder as one file" ON)
option(HEDDLE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Constant folding must round each step as the generated code does, so nothing may be fused.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${HEDDLE_WERROR}>:-Werror>)
# Heddle never calls most of static LLVM, or the Z3 library that Debian's build of it links.
add_link_options(LINKER:--gc-sections,--as-needed)
# The build ID is part of the key of the kernel cache.
add_link_options(LINKER:--build-id)

include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})

find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# Heddle calls SLEEF's deterministic functions, which SLEEF 4 lacks. The result is not cached, so
# that another SLEEF_LIBRARY is tried afresh.
try_compile(sleef_is_usable
  SOURCE_FROM_CONTENT sleef.c
    "void Sleef_cinz_sinf4_u10sse2(void);\nint main(void) { Sleef_cinz_sinf4_u10sse2(); }\n"
  LINK_LIBRARIES ${SLEEF_LIBRARY} m NO_CACHE)
if(NOT sleef_is_usable)
  message(FATAL_ERROR "Heddle needs SLEEF 3.5 or a later 3.x, but ${SLEEF_LIBRARY} has no "
                      "Sleef_cinz_ functions. Set SLEEF_LIBRARY to another.")
endif()

# Makes a unity build of the target, with one file for each folder. Compiled alone, a source spends
# most of its time on the standard library's templates. A unity build hides missing includes, so
# tools/check_includes.py looks for those.
function(heddle_compile_by_folder target)
  if(NOT HEDDLE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

if(HEDDLE_BUILD_TESTS)
  enable_testing()
endif()
add_subdirectory(lib)
add_subdirectory(lib/package)
if(HEDDLE_BUILD_TOOLS OR HEDDLE_BUILD_TESTS)
  add_subdirectory(tools/common)
  add_subdirectory(tools/heddle-bench)
  add_subdirectory(tools/heddle-demo)
  add_subdirectory(tools/heddle-fuzz)
  add_subdirectory(tools/heddle-opt)
  add_subdirectory(tools/heddle-run)
  add_subdirectory(tools/heddle-soak)
  add_subdirectory(tools/heddle-parser-fuzzer)
endif()
if(HEDDLE_BUILD_TESTS)
  add_subdirectory(unittests)
  add_subdirectory(test)
  add_subdirectory(docs/tutorial)
  add_subdirectory(tools/gpu-bundle)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(lib/package/Packages.cmake)
endif()
