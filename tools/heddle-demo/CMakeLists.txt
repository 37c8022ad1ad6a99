find_package(PNG)
if(NOT PNG_FOUND)
  message(STATUS "heddle-demo is left out: it needs libpng")
  return()
endif()

add_executable(heddle-demo Main.cpp)
target_link_libraries(heddle-demo PRIVATE heddle::CommandLine heddle::heddle PNG::PNG)
set_target_properties(heddle-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
