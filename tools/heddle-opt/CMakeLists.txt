add_executable(heddle-opt Files.cpp Main.cpp Options.cpp)
target_link_libraries(heddle-opt PRIVATE heddle::CodeGen heddle::Transforms)
install(TARGETS heddle-opt)
