heddle_unittest(Scaling USES Builder Compiler Staging SOURCES
  ElseChainsTest.cpp
  ShapesTest.cpp
  StackTest.cpp
)
target_link_libraries(ScalingTests PRIVATE bench_shapes)
heddle_stand_in_tests(Scaling sm_90 gfx942)
