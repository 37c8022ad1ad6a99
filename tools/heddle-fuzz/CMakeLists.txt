# The conformance tests use this too.
add_library(heddle_Staging STATIC Staging.cpp)
target_include_directories(heddle_Staging PUBLIC .)
target_link_libraries(heddle_Staging PUBLIC heddle::Runtime)
add_library(heddle::Staging ALIAS heddle_Staging)

# A library, so that unit tests can plant faults in it.
add_library(heddle_Fuzz STATIC
  Campaign.cpp
  Case.cpp
  ChipVariant.cpp
  Compare.cpp
  Coverage.cpp
  Dice.cpp
  Generator/AmdgpuMiscompiles.cpp
  Generator/Accesses.cpp
  Generator/Atomics.cpp
  Generator/Common.cpp
  Generator/Data.cpp
  Generator/Divergence.cpp
  Generator/Divisions.cpp
  Generator/Effects.cpp
  Generator/Expressions.cpp
  Generator/Extremes.cpp
  Generator/Generate.cpp
  Generator/Hazards.cpp
  Generator/IndexData.cpp
  Generator/Launches.cpp
  Generator/Loops.cpp
  Generator/Miscompiles.cpp
  Generator/NvptxMiscompiles.cpp
  Generator/Operations.cpp
  Generator/Patterns.cpp
  Generator/Positions.cpp
  Generator/Probe.cpp
  Generator/ProbeIndices.cpp
  Generator/ProbeWalks.cpp
  Generator/Reducers.cpp
  Generator/Statements.cpp
  Generator/Subscripts.cpp
  Generator/Threads.cpp
  Generator/TileHazards.cpp
  Generator/TileOperations.cpp
  Generator/Tiles.cpp
  Generator/Vectors/Branches.cpp
  Generator/Vectors/Formulas.cpp
  Generator/Vectors/NarrowMath.cpp
  Generator/Vectors/Nests.cpp
  Generator/Vectors/Records.cpp
  Generator/Vectors/Vectors.cpp
  Generator/WideningSums.cpp
  Generator/X86Miscompiles.cpp
  GuardedTensor.cpp
  Isolation.cpp
  Overrun.cpp
  Shrink.cpp
  Transcript.cpp
  Trial.cpp
)
heddle_compile_by_folder(heddle_Fuzz)
target_include_directories(heddle_Fuzz PUBLIC .)
target_link_libraries(heddle_Fuzz PUBLIC heddle::Compiler heddle::Staging)
add_library(heddle::Fuzz ALIAS heddle_Fuzz)

add_executable(heddle-fuzz Main.cpp)
target_link_libraries(heddle-fuzz PRIVATE heddle::CommandLine heddle::Fuzz)
install(TARGETS heddle-fuzz)
