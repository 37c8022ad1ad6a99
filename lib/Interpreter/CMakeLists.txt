heddle_layer(Interpreter USES IR Runtime SOURCES
  Array.cpp
  Combiners.cpp
  Computation.cpp
  Interpreter.cpp
  Lockstep.cpp
  Origins.cpp
  Program.cpp
  Races.cpp
  Reports.cpp
  Thread.cpp
  ThreadRaces.cpp
  Timeline.cpp
  Warps.cpp
)
