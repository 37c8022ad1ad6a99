heddle_unittest(Backends USES Backends SOURCES LlvmPassNamesTest.cpp)
target_include_directories(BackendsTests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
