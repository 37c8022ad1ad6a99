# What the tools share. It calls Support but does not link it, since some tools link the layers'
# objects and others the shared libraries.
find_package(CLI11 2.1 REQUIRED)
add_library(heddle_CommandLine STATIC CommandLine.cpp Files.cpp)
target_include_directories(heddle_CommandLine PUBLIC
  . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(heddle_CommandLine PRIVATE CLI11::CLI11)
add_library(heddle::CommandLine ALIAS heddle_CommandLine)

# Optimising CLI11 takes longer than the rest of a tool's build, and gains nothing.
set_source_files_properties(CommandLine.cpp PROPERTIES COMPILE_OPTIONS -O0)
