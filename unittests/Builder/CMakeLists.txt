heddle_unittest(Builder USES Builder SOURCES
  AccumulationTest.cpp
  HandlesTest.cpp
  StatementsTest.cpp
  TypingTest.cpp
)
