find_program(HEDDLE_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# Only the generator knows where the tools will be.
configure_file(lit.site.cfg.py.in lit.site.cfg.py.gen @ONLY)
file(GENERATE OUTPUT lit.site.cfg.py INPUT ${CMAKE_CURRENT_BINARY_DIR}/lit.site.cfg.py.gen)

# One CTest test a folder: lit.<Folder>.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(entry IN LISTS entries)
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${entry} AND NOT entry STREQUAL "Inputs")
    add_test(NAME lit.${entry}
             COMMAND ${HEDDLE_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}/${entry})
  endif()
endforeach()
# It builds the library again, through FetchContent.
set_tests_properties(lit.Project PROPERTIES TIMEOUT 1200)
