# The peers' sources are part of the program, which compiles them when it runs.
set(tutorial ${PROJECT_SOURCE_DIR}/docs/tutorial)
foreach(source peers/plain.c peers/spmd.ispc peers/threads.cl peers/grids.cl peers/kernels.cu
               peers/programs.cpp peers/halide.cpp peers/jits.py peers/timings.c
               ${tutorial}/plain.h chart.py)
  cmake_path(GET source FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${source} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endforeach()
configure_file(PeerSources.h.in PeerSources.h @ONLY)

set(suite_sources "")
foreach(domain blocks database images inference linear loops simulation)
  foreach(name ${domain}.c ${domain}.ispc)
    file(READ peers/suites/${name} text)
    string(APPEND suite_sources "\n{\"${name}\", R\"source(${text})source\"},")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS peers/suites/${name})
  endforeach()
endforeach()
configure_file(Suites/SuiteSources.h.in SuiteSources.h @ONLY)

add_library(bench_kernels OBJECT Kernels.cpp)
target_link_libraries(bench_kernels PUBLIC heddle::heddle)

# The tests compile these too.
add_library(bench_shapes OBJECT Shapes/Shapes.cpp)
target_include_directories(bench_shapes PUBLIC . ${PROJECT_SOURCE_DIR}/include)

add_library(bench_orc OBJECT BareKernels.cpp BareOrc.cpp)
llvm_map_components_to_libnames(orc_libraries AsmParser OrcJIT X86CodeGen)
target_include_directories(bench_orc SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(bench_orc PUBLIC ${orc_libraries})

# A first compile is timed from outside, in a program that holds nothing else.
add_executable(first-compile-heddle FirstCompileHeddle.cpp)
add_executable(first-compile-orc FirstCompileOrc.cpp)
target_link_libraries(first-compile-heddle PRIVATE bench_kernels)
target_link_libraries(first-compile-orc PRIVATE bench_orc)
file(RELATIVE_PATH helpers_to_lib
     ${CMAKE_INSTALL_FULL_BINDIR}/../libexec/heddle ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(first-compile-heddle first-compile-orc PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/heddle
  INSTALL_RPATH $ORIGIN/${helpers_to_lib})

add_executable(heddle-bench
  BoundsChecks.cpp CudaPeers.cpp Gpu.cpp Indirect.cpp Latency.cpp Main.cpp Math.cpp OpenCl.cpp
  OpenClPeers.cpp Peers.cpp Process.cpp Programs.cpp Ptx.cpp Race.cpp Report.cpp Scaling.cpp
  Stop.cpp TempFolder.cpp Throughput.cpp Timings.cpp Toolkit.cpp Variety.cpp
  Suites/Blocks.cpp Suites/Database.cpp Suites/Images.cpp Suites/Inference.cpp Suites/Linear.cpp
  Suites/Loops.cpp Suites/Simulation.cpp Suites/Suite.cpp)
heddle_compile_by_folder(heddle-bench)
# The GPU bundle links all the objects but this one.
set_source_files_properties(Main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(heddle-bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${tutorial})
target_include_directories(heddle-bench SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(heddle-bench PRIVATE
  heddle::CommandLine bench_kernels bench_shapes bench_orc ${CMAKE_DL_LIBS})
set_target_properties(heddle-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(heddle-bench first-compile-heddle first-compile-orc)

install(TARGETS heddle-bench COMPONENT bench)
install(TARGETS first-compile-heddle first-compile-orc
        DESTINATION ${CMAKE_INSTALL_BINDIR}/../libexec/heddle COMPONENT bench)
