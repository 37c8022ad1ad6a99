heddle_layer(Analysis USES IR SOURCES
  Ranges.cpp
  Uniformity.cpp
)
