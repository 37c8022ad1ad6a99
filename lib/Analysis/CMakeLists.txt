heddle_layer(Analysis USES IR SOURCES
  Linear.cpp
  Ranges.cpp
  Uniformity.cpp
)
