heddle_unittest(Arithmetic USES Compiler
  SOURCES ArithmeticTest.cpp
  HOT Batch.cpp Column.cpp Reference.cpp
)
