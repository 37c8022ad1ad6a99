heddle_unittest(Runtime USES Runtime SOURCES
  CallChecksTest.cpp
  KernelTest.cpp
  TensorTest.cpp
  ThreadsTest.cpp
)
