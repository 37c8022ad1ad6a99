heddle_unittest(Transforms USES Transforms Interpreter
  SOURCES BarrierPlanTest.cpp GridsTest.cpp RulesTest.cpp SimplifyTest.cpp StorageSyncTest.cpp
    UnrollTest.cpp
  HOT Trial.cpp
)
