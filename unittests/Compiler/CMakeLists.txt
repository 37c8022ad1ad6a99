heddle_unittest(Compiler USES Compiler SOURCES CompileForTest.cpp)
