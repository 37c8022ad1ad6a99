heddle_unittest(Interpreter USES Interpreter SOURCES ExecutionTest.cpp ReportsTest.cpp ThreadsTest.cpp)
