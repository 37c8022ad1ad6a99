# Each layer is an object library, heddle_<Layer>, made of every source in its folder. Tools and unit
# tests link heddle::<Layer>, which brings its objects and those of the layers that it uses.
function(heddle_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
  add_library(heddle_${name} OBJECT ${sources})
  heddle_compile_by_folder(heddle_${name})
  set_target_properties(heddle_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(heddle_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)

  list(TRANSFORM layer_USES PREPEND heddle::)
  add_library(heddle_${name}_closure INTERFACE)
  target_link_libraries(heddle_${name}_closure INTERFACE
    heddle_${name} $<TARGET_OBJECTS:heddle_${name}> ${layer_USES})
  add_library(heddle::${name} ALIAS heddle_${name}_closure)
  set_property(GLOBAL APPEND PROPERTY HEDDLE_LAYERS heddle_${name})
endfunction()

add_subdirectory(Support)
add_subdirectory(Target)
add_subdirectory(Runtime)
add_subdirectory(Interpreter)
add_subdirectory(IR)
add_subdirectory(Analysis)
add_subdirectory(Builder)
add_subdirectory(Transforms)
add_subdirectory(Backends)
add_subdirectory(Compiler)
