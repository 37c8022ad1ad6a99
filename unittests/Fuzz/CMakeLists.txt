heddle_unittest(Fuzz USES Fuzz SOURCES FuzzTest.cpp GridsTest.cpp OverrunsTest.cpp)
