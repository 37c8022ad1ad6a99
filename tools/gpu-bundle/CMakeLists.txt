# The target gpu-bundle writes gpu-bundle.tar.gz. Each program that compiles holds 75 MB of LLVM,
# which compressors share poorly between copies, so their objects are linked into one.
find_package(GTest REQUIRED)
add_executable(heddle-bundle Main.cpp)
foreach(program ConformanceTests ArithmeticTests heddle-bench heddle-fuzz)
  target_link_libraries(heddle-bundle PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:${program}>,EXCLUDE,/Main\\.cpp\\.o$>")
  add_dependencies(heddle-bundle ${program})
endforeach()
foreach(tool bench fuzz)
  set(main ${PROJECT_SOURCE_DIR}/tools/heddle-${tool}/Main.cpp)
  target_sources(heddle-bundle PRIVATE ${main})
  set_source_files_properties(${main} PROPERTIES COMPILE_DEFINITIONS main=${tool}_main)
endforeach()
target_include_directories(heddle-bundle PRIVATE ${PROJECT_BINARY_DIR}/tools/heddle-bench)
target_link_libraries(heddle-bundle PRIVATE $<TARGET_OBJECTS:bench_kernels> bench_orc bench_shapes
  heddle::Builder heddle::CommandLine heddle::Compiler heddle::Fuzz GTest::gmock ${HEDDLE_MPFR}
  ${CMAKE_DL_LIBS})

find_program(HEDDLE_NVCC nvcc PATHS /usr/local/cuda/bin)
set(peers ${PROJECT_SOURCE_DIR}/tools/heddle-bench/peers/kernels.cu)
if(HEDDLE_NVCC)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${peers} VERBATIM
    COMMAND ${HEDDLE_NVCC} -O3 -arch=all -fatbin ${peers} -o ${fatbin})
endif()

add_custom_target(gpu-bundle DEPENDS ${fatbin} VERBATIM USES_TERMINAL
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR}/gpu-bundle.tar.gz
          $<TARGET_FILE:heddle-bundle> $<TARGET_FILE:RuntimeTests> ${fatbin})
