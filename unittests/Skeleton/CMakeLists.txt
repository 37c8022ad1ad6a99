heddle_unittest(Skeleton USES Compiler SOURCES Backend.cpp Driver.cpp Program.cpp SkeletonTest.cpp)
# The driver needs nothing of the compiler.
heddle_unittest(SkeletonDriver USES Runtime SOURCES Driver.cpp DriverTest.cpp Program.cpp)
