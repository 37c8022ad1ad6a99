heddle_layer(Analysis USES IR SOURCES
  Uniformity.cpp
)
