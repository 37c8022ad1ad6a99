heddle_unittest(Arithmetic USES Compiler Staging
  SOURCES AccuracyTest.cpp ArithmeticTest.cpp
  HOT Batch.cpp Column.cpp Reference.cpp Truth.cpp
)
find_library(HEDDLE_MPFR mpfr REQUIRED)
target_link_libraries(ArithmeticTests PRIVATE ${HEDDLE_MPFR})
heddle_stand_in_tests(Arithmetic sm_90 gfx942)
heddle_opencl_test(Arithmetic.opencl driver Arithmetic "*/opencl_0_*" 2)
