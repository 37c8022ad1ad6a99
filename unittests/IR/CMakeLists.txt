heddle_unittest(IR USES IR SOURCES
  EffectsTest.cpp EvaluateTest.cpp
  FoldTest.cpp
  OpTableTest.cpp
  RewriteTest.cpp
  TextTest.cpp
  ${PROJECT_SOURCE_DIR}/tools/heddle-parser-fuzzer/ParserFuzzer.cpp
)
target_compile_definitions(IRTests PRIVATE HEDDLE_LIT_TESTS="${PROJECT_SOURCE_DIR}/test"
  HEDDLE_MATH_PAGE="${PROJECT_SOURCE_DIR}/docs/math.md")
