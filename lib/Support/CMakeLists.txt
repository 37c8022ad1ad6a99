heddle_layer(Support SOURCES DType.cpp Error.cpp Location.cpp Scalars.cpp Target.cpp Text.cpp)
