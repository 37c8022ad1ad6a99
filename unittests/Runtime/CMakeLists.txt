heddle_unittest(Runtime USES Runtime SOURCES
  CallChecksTest.cpp
  KernelTest.cpp
  StreamTest.cpp
  TensorTest.cpp
  ThreadsTest.cpp
)
