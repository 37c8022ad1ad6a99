heddle_layer(Interpreter USES IR Runtime SOURCES
  Array.cpp
  Computation.cpp
  Interpreter.cpp
  Program.cpp
  Races.cpp
  Reports.cpp
  Thread.cpp
  Timeline.cpp
)
