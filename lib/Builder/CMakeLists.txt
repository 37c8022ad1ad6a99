heddle_layer(Builder USES IR SOURCES
  Accumulation.cpp
  Atomics.cpp
  Buffer.cpp
  Call.cpp
  Control.cpp
  Draft.cpp
  Handle.cpp
  IRBuilder.cpp
  Launch.cpp
  Operations.cpp
  Placement.cpp
  SampleRun.cpp
  Typing.cpp
  Value.cpp
  Var.cpp
  Warps.cpp
)
