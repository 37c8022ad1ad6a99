heddle_layer(Analysis USES IR SOURCES
  Affine.cpp
  Cost.cpp
  Interleaving.cpp
  Linear.cpp
  Ranges.cpp
  Solver.cpp
  TileRules.cpp
  Trips.cpp
  Uniformity.cpp
)
