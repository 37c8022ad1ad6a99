heddle_layer(Compiler USES Builder CodeGen Interpreter Transforms SOURCES
  Cache.cpp
  CacheKey.cpp
  CheckedExtents.cpp
  Compile.cpp
  Describe.cpp
  DiskCache.cpp
  Dump.cpp
)
