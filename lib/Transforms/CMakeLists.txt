heddle_layer(Transforms USES Analysis SOURCES
  Pipeline.cpp
)
