# Each lesson is a test: it must print what its PRINTS comments say.
foreach(lesson 1_first_kernel 2_control_flow 3_arrays 4_finding_bugs 5_threads
               6_finding_races 7_tiles)
  add_executable(${lesson} ${lesson}.cpp)
  target_link_libraries(${lesson} PRIVATE heddle::heddle)
  target_compile_options(${lesson} PRIVATE -O0)
  add_test(NAME tutorial.${lesson} COMMAND bash -o pipefail -c [["$0" | "$@"]]
    $<TARGET_FILE:${lesson}> ${LLVM_TOOLS_BINARY_DIR}/FileCheck --check-prefix=PRINTS
    ${CMAKE_CURRENT_SOURCE_DIR}/${lesson}.cpp)
endforeach()
