heddle_unittest(Analysis USES Analysis SOURCES FactsTest.cpp IntervalsTest.cpp LinearTest.cpp RangesTest.cpp)
