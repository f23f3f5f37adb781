# What scripts/bench needs besides its CUDA programs, which it compiles with nvcc when it runs.
add_executable(bench_writer writer_speed.cpp)
target_link_libraries(bench_writer PRIVATE gpuinject_schema)
target_link_options(bench_writer PRIVATE -static-libstdc++ -static-libgcc)

if(GPUINJECT_BUILD_TRACER)
  add_library(bench_client OBJECT clients/client.cpp)
  target_link_libraries(bench_client PUBLIC gpuinject_schema deps::cuda_headers)
  foreach(client discard record)
    add_library(bench_${client} MODULE clients/${client}.cpp)
    target_link_libraries(bench_${client} PRIVATE bench_client)
    target_link_options(bench_${client} PRIVATE
      -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
  endforeach()
endif()
