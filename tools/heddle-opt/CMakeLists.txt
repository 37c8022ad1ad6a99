# heddle-run uses this too.
add_library(heddle_CommandLine STATIC CommandLine.cpp Files.cpp)
target_include_directories(heddle_CommandLine PUBLIC .)
target_link_libraries(heddle_CommandLine PUBLIC heddle::Support)
add_library(heddle::CommandLine ALIAS heddle_CommandLine)

add_executable(heddle-opt Main.cpp Options.cpp)
target_link_libraries(heddle-opt PRIVATE heddle::CommandLine heddle::Compiler)
install(TARGETS heddle-opt)
