if(NOT GPUINJECT_BUILD_TRACER)
  return()
endif()

# The names of CUDA's functions, by callback id, come from the real headers.
set(names "")
foreach(domain DRIVER RUNTIME)
  string(TOLOWER ${domain} header)
  file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_${header}_cbid.h lines REGEX "_TRACE_CBID_[_a-z]")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*_TRACE_CBID_([A-Za-z0-9_]+) *= *([0-9]+).*" "{CUPTI_CB_DOMAIN_${domain}_API, \\2, \"\\1\"},\n"
           entry "${line}")
    string(APPEND names "${entry}")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT function_names.inc CONTENT "${names}")

set(folder ${PROJECT_BINARY_DIR}/standin)
set(CMAKE_CXX_VISIBILITY_PRESET default)
add_compile_options(-O1)

add_library(standin_driver SHARED driver.cpp driver_api.cpp)
target_include_directories(standin_driver PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(standin_driver PUBLIC deps::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})

add_library(standin_activity OBJECT activity.cpp)
target_link_libraries(standin_activity PUBLIC standin_driver)
foreach(major 12 13)
  add_library(standin_cupti${major} SHARED cupti_api.cpp)
  target_compile_definitions(standin_cupti${major} PRIVATE STANDIN_MAJOR=${major})
  target_link_libraries(standin_cupti${major} PRIVATE standin_activity)
  set_target_properties(standin_cupti${major} PROPERTIES OUTPUT_NAME cupti SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY ${folder}/cupti${major})
endforeach()
target_sources(standin_cupti13 PRIVATE counters.cpp)

add_library(standin_nvml SHARED nvml.cpp)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/nvml)

# It has PyTorch's name and none of its functions.
add_library(standin_torch SHARED nvml.cpp)
set_target_properties(standin_torch PROPERTIES OUTPUT_NAME torch_cpu LIBRARY_OUTPUT_DIRECTORY ${folder}/torch)

add_executable(standin_app app.cpp app_cuda.cpp app_nvtx.cpp app_machine.cpp app_records.cpp app_waits.cpp
               app_origins.cpp replay.cpp)
target_link_libraries(standin_app PRIVATE standin_driver deps::zlib)
set_target_properties(standin_app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder} ENABLE_EXPORTS ON)
add_dependencies(standin_app standin_cupti12 standin_cupti13 standin_nvml standin_torch)
