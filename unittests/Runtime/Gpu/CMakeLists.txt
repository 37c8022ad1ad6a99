heddle_unittest(GpuRuntime USES Builder Compiler SOURCES
  DevicesTest.cpp
  Fixture.cpp
  MemoryTest.cpp
  StreamsTest.cpp
)
target_link_libraries(GpuRuntimeTests PRIVATE heddle_stand_in)
