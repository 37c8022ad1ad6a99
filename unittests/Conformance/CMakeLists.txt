heddle_unittest(Conformance USES Builder Compiler SOURCES
  CallsTest.cpp
  ControlFlowTest.cpp
  DivergenceTest.cpp
  FloatsTest.cpp
  Formula.cpp
  Guarded.cpp
  IntegersTest.cpp
  LargeKernelsTest.cpp
  ReductionsTest.cpp
  Suite.cpp
  VectorMemoryTest.cpp
)
