heddle_layer(CodeGen USES Analysis Runtime SOURCES
  Access.cpp
  Address.cpp
  Arrange.cpp
  Atomics.cpp
  CodeGen.cpp
  Expressions.cpp
  Floats.cpp
  HostCalls.cpp
  Integers.cpp
  Jit.cpp
  Machine.cpp
  MaskWidths.cpp
  Module.cpp
  Optimize.cpp
  Pieces.cpp
  Sleef.cpp
  Stack.cpp
  Statements.cpp
  Storage.cpp
  Tasks.cpp
)
llvm_map_components_to_libnames(llvm_libraries OrcJIT Passes X86CodeGen X86Desc X86Info)
target_link_libraries(heddle_CodeGen PUBLIC ${llvm_libraries} ${SLEEF_LIBRARY})
target_include_directories(heddle_CodeGen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
