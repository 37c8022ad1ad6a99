heddle_layer(Analysis USES IR SOURCES
  Affine.cpp
  Alignments.cpp
  Cost.cpp
  Interleaving.cpp
  Linear.cpp
  Overflow.cpp
  Ranges.cpp
  Solver.cpp
  Sweeps.cpp
  TileRules.cpp
  Trips.cpp
  Uniformity.cpp
)
