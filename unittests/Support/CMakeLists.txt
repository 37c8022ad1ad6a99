heddle_unittest(Support USES Target SOURCES SupportTest.cpp)
