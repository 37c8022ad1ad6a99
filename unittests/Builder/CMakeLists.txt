heddle_unittest(Builder USES Builder SOURCES
  AccumulationTest.cpp
  AtomicsTest.cpp
  CoreTest.cpp
  EffectsTest.cpp
  HandlesTest.cpp
  NarrowTotalsTest.cpp
  StatementsTest.cpp
  ThreadsTest.cpp
  TilesTest.cpp
  TypingTest.cpp
)
