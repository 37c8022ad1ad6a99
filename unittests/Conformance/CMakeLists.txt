heddle_unittest(Conformance USES Builder Compiler Staging SOURCES
  AtomicsTest.cpp
  CallsTest.cpp
  ControlFlowTest.cpp
  DivergenceTest.cpp
  EffectsTest.cpp
  FloatsTest.cpp
  Formula.cpp
  Guarded.cpp
  IntegersTest.cpp
  InterchangeTest.cpp
  LargeKernelsTest.cpp
  LaunchesTest.cpp
  LockstepTest.cpp
  MathTest.cpp
  ReducersTest.cpp
  ReductionsTest.cpp
  SelectionTest.cpp
  SharedMemoryTest.cpp
  ShortFloatsTest.cpp
  StreamsTest.cpp
  Suite.cpp
  Threads.cpp
  TilesTest.cpp
  VectorMemoryTest.cpp
  WarpsTest.cpp
)
heddle_stand_in_tests(Conformance sm_90 gfx942 gfx1100)
