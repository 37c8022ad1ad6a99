add_executable(heddle-run
  ArrayFile.cpp
  Compare.cpp
  HostArray.cpp
  Launch.cpp
  Main.cpp
  Npy.cpp
  Operands.cpp
  Options.cpp
  Program.cpp
  Shapes.cpp
)
heddle_compile_by_folder(heddle-run)
target_link_libraries(heddle-run PRIVATE heddle::CommandLine heddle::Compiler)
install(TARGETS heddle-run)
