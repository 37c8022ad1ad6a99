heddle_layer(Analysis USES IR SOURCES
  Cost.cpp
  Linear.cpp
  Ranges.cpp
  Trips.cpp
  Uniformity.cpp
)
