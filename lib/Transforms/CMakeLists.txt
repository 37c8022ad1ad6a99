heddle_layer(Transforms USES Analysis SOURCES
  Expand.cpp
  LowerIntrin.cpp
  LowerPrefetch.cpp
  Pipeline.cpp
  Prepare.cpp
  Simplify/Algebra.cpp
  Simplify/Arrays.cpp
  Simplify/Bounds.cpp
  Simplify/Cells.cpp
  Simplify/Control.cpp
  Simplify/Pattern.cpp
  Simplify/Rules.cpp
  Simplify/Selects.cpp
  Simplify/Simplify.cpp
  Unroll.cpp
)
