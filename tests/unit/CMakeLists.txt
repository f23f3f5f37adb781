# Unit tests of the format and of the analyzer's small algorithmic parts.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
if(GPUINJECT_BUILD_ANALYZER AND sources)
  add_executable(unit_tests ${sources})
  target_compile_options(unit_tests PRIVATE -O0)
  target_compile_definitions(unit_tests PRIVATE GPUINJECT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(unit_tests PRIVATE gpuinject_analyze GTest::gmock_main)
  add_test(NAME unit_tests COMMAND unit_tests)
endif()
