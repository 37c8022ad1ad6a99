heddle_layer(Compiler USES Builder CodeGen Interpreter Transforms SOURCES Compile.cpp Describe.cpp Dump.cpp)
