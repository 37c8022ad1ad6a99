heddle_unittest(Target USES Compiler SOURCES CapabilitiesTest.cpp TargetTest.cpp)
