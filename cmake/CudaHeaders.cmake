# Defines deps::cuda_headers and CUPTI_INCLUDE_DIR. The tracer finds libcupti itself at run time.
# As a script (cmake -P) it only tells, by its exit status, whether they are there.
cmake_minimum_required(VERSION 3.22)
set(GPUINJECT_CUDA_ROOT "" CACHE PATH "A CUDA 13 toolkit, or the nvidia/cu13 folder of NVIDIA's wheels")

# The folder of NVIDIA's wheels, which pip installs for the build.
if(SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
                  OUTPUT_VARIABLE wheel_roots ERROR_QUIET)
  list(TRANSFORM wheel_roots APPEND /cu13)
endif()
file(GLOB toolkit_roots /usr/local/cuda-13*)

# Sets `result` to the include folders under `root` if they hold all that we need, of CUDA 13 or later.
function(gpuinject_cuda_folders root result)
  set(folders "")
  foreach(header cupti_version.h cuda.h crt/host_defines.h nvtx3/nvToolsExt.h)
    unset(folder)
    find_path(folder ${header} PATHS ${root}/include ${root}/extras/CUPTI/include NO_DEFAULT_PATH NO_CACHE
              NO_CMAKE_FIND_ROOT_PATH)
    if(NOT folder)
      return()
    endif()
    list(APPEND folders ${folder})
  endforeach()
  list(GET folders 0 cupti_folder)
  file(STRINGS ${cupti_folder}/cupti_version.h version REGEX "^#define CUPTI_API_VERSION")
  string(REGEX MATCH "[0-9]+" version "${version}")
  if(version GREATER_EQUAL 130000)
    list(REMOVE_DUPLICATES folders)
    set(${result} ${folders} PARENT_SCOPE)
  endif()
endfunction()

foreach(root ${GPUINJECT_CUDA_ROOT} ${wheel_roots} ${CMAKE_CURRENT_LIST_DIR}/../.tools/cuda/nvidia/cu13
             $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda ${toolkit_roots} /opt/cuda /usr)
  get_filename_component(root ${root} ABSOLUTE)
  gpuinject_cuda_folders(${root} cuda_include_folders)
  if(cuda_include_folders)
    set(GPUINJECT_CUDA_FOUND_IN ${root} CACHE INTERNAL "")
    break()
  endif()
endforeach()
if(NOT cuda_include_folders)
  message(FATAL_ERROR "The CUDA 13 and CUPTI headers were not found. Run scripts/setup, set CUDA_HOME, "
                      "or build the analyzer alone with: cmake --preset analyzer")
endif()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  message(STATUS "CUDA headers: ${GPUINJECT_CUDA_FOUND_IN}")
  list(GET cuda_include_folders 0 CUPTI_INCLUDE_DIR)
  add_library(deps::cuda_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::cuda_headers INTERFACE ${cuda_include_folders})
endif()
