find_package(GTest REQUIRED)
include(GoogleTest)

# One test program a folder: <name>Tests.
function(heddle_unittest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  list(TRANSFORM test_USES PREPEND heddle::)
  add_executable(${name}Tests ${test_SOURCES})
  target_include_directories(${name}Tests PRIVATE ${PROJECT_SOURCE_DIR}/unittests)
  # Optimising a test costs more time than it saves.
  target_compile_options(${name}Tests PRIVATE -O0)
  target_link_libraries(${name}Tests PRIVATE ${test_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}Tests DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(Interpreter)
