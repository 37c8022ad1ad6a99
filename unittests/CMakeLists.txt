find_package(GTest REQUIRED)
include(GoogleTest)

# What every test program shares. Parsing GoogleTest is half the cost of a test file, so it is
# precompiled once.
add_library(heddle_test_main OBJECT Main.cpp)
target_include_directories(heddle_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(heddle_test_main PUBLIC GTest::gmock)
target_precompile_headers(heddle_test_main PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
# Optimising a test costs more time than it saves. Without timestamps, ccache can keep the header.
target_compile_options(heddle_test_main PUBLIC
  -O0 "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# One test program a folder: <name>Tests. The HOT sources run millions of cases without GoogleTest,
# and are optimised.
function(heddle_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;HOT;USES")
  list(TRANSFORM test_USES PREPEND heddle::)
  add_executable(${name}Tests ${test_SOURCES} ${test_HOT})
  set_source_files_properties(${test_HOT} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(${name}Tests PRIVATE ${test_USES} heddle_test_main)
  target_precompile_headers(${name}Tests REUSE_FROM heddle_test_main)
endfunction()

# The same, with a CTest test for each of its tests. An OpenCL driver is slow to start, so these do
# not see one.
function(heddle_unittest name)
  heddle_test_program(${ARGV})
  gtest_discover_tests(${name}Tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120
    TEST_FILTER "-*/opencl_*" PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=/nonexistent)
endfunction()

# Runs those of <program>Tests that match the filter on opencl:0, which is the installed `driver` or
# `oclgrind`. A further argument cuts them into that many CTest tests: <name>.1 and so on.
function(heddle_opencl_test name which program filter)
  set(shards 1)
  if(ARGN)
    set(shards ${ARGN})
  endif()
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}.${shard} COMMAND ${PROJECT_BINARY_DIR}/opencl/run ${which}
                                           $<TARGET_FILE:${program}Tests> --gtest_filter=${filter})
    set_tests_properties(${name}.${shard} PROPERTIES SKIP_RETURN_CODE 77 COST 200
      FAIL_REGULAR_EXPRESSION "Running 0 tests"
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# Runs the tests of <name>Tests that a GPU has, with a stand-in for each chip:
# <name>.stand-in.<chip>. A mistake that the runtime hides from the test fails it too.
function(heddle_stand_in_tests name)
  foreach(chip IN LISTS ARGN)
    add_test(NAME ${name}.stand-in.${chip}
             COMMAND ${PROJECT_BINARY_DIR}/stand-in/run ${chip} $<TARGET_FILE:${name}Tests>
                     --gtest_filter=*/cuda_0*:*/hip_0*)
    set_tests_properties(${name}.stand-in.${chip} PROPERTIES
      FAIL_REGULAR_EXPRESSION "stand-in: ;Running 0 tests" COST 100)
  endforeach()
endfunction()

add_subdirectory(StandIn)
add_subdirectory(Support)
add_subdirectory(Target)
add_subdirectory(IR)
add_subdirectory(Interpreter)
add_subdirectory(Fuzz)
add_subdirectory(Builder)
add_subdirectory(Runtime)
add_subdirectory(Backends)
add_subdirectory(Compiler)
add_subdirectory(Skeleton)
add_subdirectory(OpenCl)
add_subdirectory(Conformance)
add_subdirectory(Scaling)
add_subdirectory(Analysis)
add_subdirectory(Transforms)
add_subdirectory(Arithmetic)
