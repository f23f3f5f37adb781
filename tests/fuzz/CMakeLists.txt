# libFuzzer targets, which scripts/fuzz builds in a folder of its own.
if(NOT GPUINJECT_SANITIZER MATCHES "fuzzer")
  return()
endif()

# Only what the importers need, since instrumented code is slow to compile.
set(analyze ${PROJECT_SOURCE_DIR}/analyze)
file(GLOB sources CONFIGURE_DEPENDS ${analyze}/import/*.cpp ${analyze}/files/scratch_*.cpp)
add_library(fuzzed_importers STATIC ${sources} ${analyze}/files/byte_stream.cpp ${analyze}/files/sqlite_source.cpp
                                    ${analyze}/files/table_layout.cpp)
target_link_libraries(fuzzed_importers PUBLIC gpuinject_schema deps::zlib)

foreach(importer nsys torch)
  add_executable(fuzz_${importer} targets/${importer}.cpp)
  target_link_libraries(fuzz_${importer} PRIVATE fuzzed_importers)
  target_link_options(fuzz_${importer} PRIVATE -fsanitize=fuzzer)
endforeach()
