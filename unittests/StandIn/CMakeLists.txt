find_package(Boost CONFIG REQUIRED COMPONENTS context)
llvm_map_components_to_libnames(llvm_libraries AsmParser OrcJIT X86CodeGen X86Desc X86Info)

# One library plays both drivers, and its folder holds it under each name that they have.
set(folder ${PROJECT_BINARY_DIR}/stand-in)
add_library(heddle_stand_in SHARED
  Cuda.cpp
  Driver.cpp
  Entry.cpp
  Fiber.cpp
  Grid.cpp
  Hip.cpp
  Intrinsics.cpp
  MathIntrinsics.cpp
  Load.cpp
  Memory.cpp
  Modules.cpp
  Port.cpp
  Streams.cpp
)
set_target_properties(heddle_stand_in PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(heddle_stand_in
  PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(heddle_stand_in SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(heddle_stand_in PRIVATE Boost::context ${llvm_libraries})
target_link_options(heddle_stand_in PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Only what a running kernel calls is worth optimising.
set_source_files_properties(Cuda.cpp Driver.cpp Entry.cpp Hip.cpp Load.cpp Modules.cpp Port.cpp
  Streams.cpp PROPERTIES COMPILE_OPTIONS -O0)
configure_file(run.sh ${folder}/run COPYONLY)
foreach(name libcuda.so.1 libamdhip64.so.7 libamdhip64.so.6)
  file(CREATE_LINK libheddle_stand_in.so ${folder}/${name} SYMBOLIC)
endforeach()

heddle_unittest(StandIn SOURCES DriverTest.cpp KernelsTest.cpp)
target_link_libraries(StandInTests PRIVATE heddle_stand_in)
find_program(HEDDLE_PTXAS ptxas PATHS /usr/local/cuda/bin)
target_compile_definitions(StandInTests PRIVATE PTXAS="$<$<BOOL:${HEDDLE_PTXAS}>:${HEDDLE_PTXAS}>")
