option(HEDDLE_BUILD_FUZZER "Build the parser's libFuzzer target, which needs clang" OFF)
if(NOT HEDDLE_BUILD_FUZZER)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "HEDDLE_BUILD_FUZZER needs clang, not ${CMAKE_CXX_COMPILER_ID}")
endif()

# It compiles its own copy of the two layers, so that nothing else in the build is instrumented.
add_executable(heddle-parser-fuzzer ParserFuzzer.cpp)
foreach(layer Support IR)
  get_target_property(sources heddle_${layer} SOURCES)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/${layer}/)
  target_sources(heddle-parser-fuzzer PRIVATE ${sources})
endforeach()
target_include_directories(heddle-parser-fuzzer PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(heddle-parser-fuzzer PRIVATE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
target_link_options(heddle-parser-fuzzer PRIVATE ${sanitizers})
