heddle_unittest(Transforms USES Transforms Interpreter
  SOURCES BarrierPlanTest.cpp ClearAllocationsTest.cpp GridsTest.cpp PipelineTest.cpp RulesTest.cpp SimplifyTest.cpp
    StorageSyncTest.cpp UnrollTest.cpp
  HOT Trial.cpp
)
