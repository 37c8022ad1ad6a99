heddle_layer(IR USES Support SOURCES
  DeadCode.cpp
  Evaluate.cpp
  Fold.cpp
  Interface.cpp
  Loops.cpp
  Make.cpp
  OpTable.cpp
  Parse.cpp
  ParseExpr.cpp
  Print.cpp
  Rewrite.cpp
  Scanner.cpp
  Spelling.cpp
  Verify.cpp
  VerifyExpr.cpp
  Walk.cpp
)
