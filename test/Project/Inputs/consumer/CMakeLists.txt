cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(heddle 0.1 REQUIRED)

add_executable(compiles Compiles.cpp)
target_link_libraries(compiles PRIVATE heddle::heddle)

add_executable(runtime_only RuntimeOnly.cpp)
target_link_libraries(runtime_only PRIVATE heddle::runtime)
