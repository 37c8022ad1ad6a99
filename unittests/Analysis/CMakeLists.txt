heddle_unittest(Analysis USES Analysis
  SOURCES AccessPlanTest.cpp FactsTest.cpp IntervalsTest.cpp LinearTest.cpp RangesTest.cpp
)
