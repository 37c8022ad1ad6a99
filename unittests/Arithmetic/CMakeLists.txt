heddle_unittest(Arithmetic USES Compiler
  SOURCES ArithmeticTest.cpp InexactTest.cpp
  HOT Batch.cpp Column.cpp Reference.cpp
)
