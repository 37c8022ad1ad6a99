heddle_layer(Transforms USES Analysis SOURCES
  Expand.cpp
  LowerIntrin.cpp
  LowerPrefetch.cpp
  Pipeline.cpp
)
