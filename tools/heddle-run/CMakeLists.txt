add_executable(heddle-run
  Array.cpp
  ArrayFile.cpp
  Compare.cpp
  Launch.cpp
  Main.cpp
  Npy.cpp
  Operands.cpp
  Options.cpp
  Program.cpp
  Shapes.cpp
)
target_link_libraries(heddle-run PRIVATE heddle::CommandLine heddle::Compiler)
install(TARGETS heddle-run)
