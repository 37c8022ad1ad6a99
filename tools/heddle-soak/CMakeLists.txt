add_executable(heddle-soak Actions.cpp Footprint.cpp Main.cpp Recipe.cpp)
heddle_compile_by_folder(heddle-soak)
target_link_libraries(heddle-soak PRIVATE heddle::CommandLine heddle::heddle)
# Its time is spent in the library.
target_compile_options(heddle-soak PRIVATE -O0)

if(HEDDLE_BUILD_TESTS)
  add_test(NAME soak COMMAND heddle-soak --seconds=8 --rounds=4)
endif()
