# libFuzzer targets, which scripts/fuzz builds in a folder of its own.
if(NOT GPUINJECT_SANITIZER MATCHES "fuzzer")
  return()
endif()

foreach(importer json sqlite torch)
  add_executable(fuzz_${importer} targets/${importer}.cpp)
  target_link_libraries(fuzz_${importer} PRIVATE analyze_sources)
  target_link_options(fuzz_${importer} PRIVATE -fsanitize=fuzzer)
endforeach()
