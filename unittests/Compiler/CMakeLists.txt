heddle_unittest(Compiler USES Compiler SOURCES
  AllCoresTest.cpp
  ArtifactTest.cpp
  CacheTest.cpp
  CancelTest.cpp
  CompileForTest.cpp
  DebuggingTest.cpp
  FailuresTest.cpp
  FilesTest.cpp
  ForksTest.cpp
  HostModesTest.cpp
  InPlaceTest.cpp
  ProcessTest.cpp
  SharedAtomicsTest.cpp
  StopTest.cpp
)
target_include_directories(CompilerTests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_property(SOURCE ArtifactTest.cpp HostModesTest.cpp PROPERTY
  COMPILE_DEFINITIONS HEDDLE_STORED="${CMAKE_CURRENT_SOURCE_DIR}/Stored")
