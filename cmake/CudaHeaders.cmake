# Defines deps::cuda_headers. Only headers are needed: the tracer finds libcupti at run time.
find_path(CUPTI_INCLUDE_DIR cupti_activity.h
  HINTS ${PROJECT_SOURCE_DIR}/.tools/cuda/nvidia/cu13 ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE_DIR cuda.h
  HINTS ${CUPTI_INCLUDE_DIR} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include)
if(NOT CUPTI_INCLUDE_DIR OR NOT CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "The CUDA 13 and CUPTI headers were not found. Run scripts/setup, set CUDA_HOME, "
                      "or build the analyzer alone with: cmake --preset analyzer")
endif()
add_library(deps::cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(deps::cuda_headers INTERFACE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
