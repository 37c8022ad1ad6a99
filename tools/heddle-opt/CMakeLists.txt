add_executable(heddle-opt Main.cpp Options.cpp)
target_link_libraries(heddle-opt PRIVATE heddle::CommandLine heddle::Compiler)
install(TARGETS heddle-opt)
