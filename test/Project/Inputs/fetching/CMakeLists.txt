cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG main)
FetchContent_MakeAvailable(heddle)

add_executable(compiles ../consumer/Compiles.cpp)
target_link_libraries(compiles PRIVATE heddle::heddle)
