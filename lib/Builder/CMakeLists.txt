heddle_layer(Builder USES IR SOURCES
  Accumulation.cpp
  Buffer.cpp
  Call.cpp
  Control.cpp
  Draft.cpp
  Handle.cpp
  IRBuilder.cpp
  Operations.cpp
  SampleRun.cpp
  Typing.cpp
  Value.cpp
  Var.cpp
)
