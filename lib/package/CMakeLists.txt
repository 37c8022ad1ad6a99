# The two shared libraries, made of the layers' objects, and what lets a user's build find them.
include(CMakePackageConfigHelpers)

function(heddle_library target export_name)
  add_library(${target} SHARED)
  add_library(heddle::${export_name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  # Threads, handlers and caches outlive the plug-in that loaded the library.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # A sanitizer's runtime belongs to the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${export_name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    INSTALL_RPATH $ORIGIN
    LINK_DEPENDS ${exports})
  install(TARGETS ${target} EXPORT heddle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  configure_file(${target}.pc.in ${target}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${target}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The .pc files find the rest from where they lie, so the package can be moved.
file(RELATIVE_PATH pc_to_include
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(runtime_layers heddle_Support heddle_Target heddle_Runtime)
get_property(other_layers GLOBAL PROPERTY HEDDLE_LAYERS)
list(REMOVE_ITEM other_layers ${runtime_layers})

heddle_library(heddle-runtime runtime ${runtime_layers})
heddle_library(heddle heddle ${other_layers})
target_link_libraries(heddle PUBLIC heddle-runtime)
target_sources(heddle PRIVATE NoExitHandlers.c)
target_link_options(heddle PRIVATE LINKER:--wrap=__cxa_atexit)
if(CMAKE_SHARED_LINKER_FLAGS MATCHES "--icf=all")
  # gdb breaks in this empty function, and must not break in all the others.
  target_link_options(heddle PRIVATE LINKER:--keep-unique=__jit_debug_register_code)
endif()

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)
write_basic_package_version_file(heddleConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/heddle TYPE INCLUDE)
install(EXPORT heddle NAMESPACE heddle:: FILE heddleConfig.cmake DESTINATION ${config_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heddleConfigVersion.cmake DESTINATION ${config_dir})
