heddle_unittest(GpuRuntime USES Builder Compiler SOURCES
  CancelTest.cpp
  DevicesTest.cpp
  Fixture.cpp
  MemoryTest.cpp
  StoredTest.cpp
  StreamsTest.cpp
)
target_link_libraries(GpuRuntimeTests PRIVATE heddle_stand_in)
set_source_files_properties(StoredTest.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_STORED="${PROJECT_SOURCE_DIR}/unittests/Compiler/Stored")
