heddle_unittest(Arithmetic USES Compiler Staging
  SOURCES ArithmeticTest.cpp InexactTest.cpp
  HOT Batch.cpp Column.cpp Reference.cpp
)
heddle_stand_in_tests(Arithmetic sm_90 gfx942)
