heddle_unittest(Interpreter USES Interpreter SOURCES ExecutionTest.cpp KernelsTest.cpp ReportsTest.cpp ThreadsTest.cpp)
