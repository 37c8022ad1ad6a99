function(add_lesson lesson)
  add_executable(${lesson} ${lesson}.cpp)
  target_link_libraries(${lesson} PRIVATE heddle::heddle ${ARGN})
  target_compile_options(${lesson} PRIVATE -O0)
endfunction()

# Each lesson is a test: the command must succeed, and print what the PRINTS comments say.
function(test_lesson name lesson)
  add_test(NAME tutorial.${name}
    COMMAND bash -o pipefail -c [["${@:2}" | "$0" --check-prefix=PRINTS "$1"]]
            ${LLVM_TOOLS_BINARY_DIR}/FileCheck ${CMAKE_CURRENT_SOURCE_DIR}/${lesson}.cpp ${ARGN})
  set_tests_properties(tutorial.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "stand-in: ")
endfunction()

# A lesson that takes a device's name. Any further arguments are a command that starts it.
function(test_on_devices lesson)
  set(program $<TARGET_FILE:${lesson}>)
  set(stand_in ${PROJECT_BINARY_DIR}/stand-in/run)
  test_lesson(${lesson}.cpu ${lesson} ${ARGN} ${program} cpu)
  test_lesson(${lesson}.check ${lesson} ${ARGN} ${program} check)
  test_lesson(${lesson}.stand-in.sm_90 ${lesson} ${ARGN} ${stand_in} sm_90 ${program} cuda:0)
  test_lesson(${lesson}.stand-in.gfx942 ${lesson} ${ARGN} ${stand_in} gfx942 ${program} hip:0)
endfunction()

function(skip_lesson lesson need)
  add_test(NAME tutorial.${lesson} COMMAND ${CMAKE_COMMAND} -E echo "skipped: it needs ${need}")
  set_tests_properties(tutorial.${lesson} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

foreach(lesson 1_first_kernel 2_control_flow 3_arrays 4_finding_bugs 5_threads
               6_finding_races 7_tiles)
  add_lesson(${lesson})
  test_lesson(${lesson} ${lesson} $<TARGET_FILE:${lesson}>)
endforeach()

foreach(lesson 8_query 9_jacobi 11_scan 12_sgemm 13_monte_carlo 15_timeout)
  add_lesson(${lesson})
  test_on_devices(${lesson})
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND AND MPIEXEC_EXECUTABLE)
  add_lesson(10_jacobi_mpi MPI::MPI_CXX)
  # Three ranks, so that one has two neighbours. They may be root's, outnumber the cores and have
  # no network or ssh. Open MPI does not free all that it allocates.
  test_on_devices(10_jacobi_mpi env
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
    LSAN_OPTIONS=detect_leaks=0 ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3)
else()
  skip_lesson(10_jacobi_mpi "MPI")
endif()

find_package(PNG QUIET)
if(PNG_FOUND)
  add_lesson(14_blur PNG::PNG)
  test_on_devices(14_blur)
else()
  skip_lesson(14_blur "libpng")
endif()
