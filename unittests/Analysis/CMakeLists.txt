heddle_unittest(Analysis USES Analysis SOURCES LinearTest.cpp RangesTest.cpp)
