heddle_unittest(Conformance USES Builder Compiler Staging SOURCES
  AmdgpuFaultsTest.cpp
  AtomicsTest.cpp
  BoundsTest.cpp
  CallsTest.cpp
  CombinerOrderTest.cpp
  CompactTest.cpp
  ControlFlowTest.cpp
  ConversionsTest.cpp
  DivergenceTest.cpp
  EffectsTest.cpp
  ExtentsTest.cpp
  ExtremesTest.cpp
  FloatsTest.cpp
  ForcedChoicesTest.cpp
  Formula.cpp
  Guarded.cpp
  HostModesTest.cpp
  IntegersTest.cpp
  InterchangeTest.cpp
  InvariantDivisionTest.cpp
  LargeKernelsTest.cpp
  LaunchesTest.cpp
  LocksTest.cpp
  LockstepTest.cpp
  LoopShapesTest.cpp
  MathTest.cpp
  NewMemoryTest.cpp
  NvptxAndX86FaultsTest.cpp
  PositionsTest.cpp
  ReducersTest.cpp
  ReductionsTest.cpp
  SelectionTest.cpp
  SharedMemoryTest.cpp
  SharingTest.cpp
  ShortFloatsTest.cpp
  StreamsTest.cpp
  Suite.cpp
  SumsTest.cpp
  ThreadIdiomsTest.cpp
  Threads.cpp
  TilesTest.cpp
  VectorMemoryTest.cpp
  WarpsTest.cpp
  WideningSumsTest.cpp
)
heddle_stand_in_tests(Conformance sm_90 gfx942 gfx1100)
heddle_opencl_test(Conformance.opencl driver Conformance "*/opencl_0" 6)

set(thread_suites Locks Lockstep SharedMemory ThreadIdioms Tiles Warps)
list(TRANSFORM thread_suites APPEND ".*/opencl_0")
list(JOIN thread_suites ":" thread_suites)
heddle_opencl_test(Conformance.oclgrind oclgrind Conformance ${thread_suites})
