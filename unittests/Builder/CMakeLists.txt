heddle_unittest(Builder USES Builder Interpreter SOURCES
  AtomicsTest.cpp
  CoreTest.cpp
  EffectsTest.cpp
  HandlesTest.cpp
  NarrowTotalsTest.cpp
  RacesTest.cpp
  RandomRacesTest.cpp
  StatementsTest.cpp
  ThreadsTest.cpp
  TilesTest.cpp
  TypingTest.cpp
)
