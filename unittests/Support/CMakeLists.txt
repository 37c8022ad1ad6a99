heddle_unittest(Support USES Support SOURCES SupportTest.cpp)
