heddle_layer(IR USES Support SOURCES
  DeadCode.cpp
  Evaluate.cpp
  Fold.cpp
  Interface.cpp
  Loops.cpp
  Make.cpp
  OpTable.cpp
  Rewrite.cpp
  Walk.cpp
)
