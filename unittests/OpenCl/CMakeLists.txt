configure_file(run.sh ${PROJECT_BINARY_DIR}/opencl/run COPYONLY)

heddle_test_program(OpenCl USES Builder Compiler SOURCES
  ApplicationTest.cpp
  CacheTest.cpp
  KernelsTest.cpp
  LesserDevicesTest.cpp
  ProcessTest.cpp
)
heddle_opencl_test(OpenCl driver OpenCl "*")
