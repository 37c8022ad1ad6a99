heddle_unittest(Analysis USES Analysis SOURCES FactsTest.cpp LinearTest.cpp RangesTest.cpp)
