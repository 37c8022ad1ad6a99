heddle_layer(Support SOURCES
  DType.cpp
  Error.cpp
  Files.cpp
  FloatModes.cpp
  Lines.cpp
  Location.cpp
  MemoryFile.cpp
  Scalars.cpp
  Shelter.cpp
  Target.cpp
  Text.cpp
)
