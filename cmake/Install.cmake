# What `cmake --install`, CPack and the wheel hold. gpuanalyze looks for the library beside itself and in
# ../lib, so an installation can be moved.
if(SKBUILD)
  set(program_folder gpuinject)
  set(library_folder gpuinject)
  set(notice_folder ${SKBUILD_METADATA_DIR}/licenses)
  set(share_folder ${SKBUILD_DATA_DIR}/share)
else()
  set(program_folder bin)
  set(library_folder lib)
  set(notice_folder share/doc/gpuinject)
  set(share_folder share)
endif()

if(GPUINJECT_BUILD_TRACER)
  install(TARGETS gpuinject LIBRARY DESTINATION ${library_folder})
endif()

if(GPUINJECT_BUILD_ANALYZER)
  install(TARGETS gpuanalyze RUNTIME DESTINATION ${program_folder})

  # Installs as share/FILE what gpuanalyze prints for the other arguments.
  function(gpuinject_install_output file)
    set(output ${PROJECT_BINARY_DIR}/share/${file})
    get_filename_component(folder ${file} DIRECTORY)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
    list(JOIN ARGN " " arguments)
    install(CODE "execute_process(COMMAND [[$<TARGET_FILE:gpuanalyze>]] ${arguments} OUTPUT_FILE [[${output}]]
                                  COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${output} DESTINATION ${share_folder}/${folder})
  endfunction()

  gpuinject_install_output(man/man1/gpuanalyze.1 manual)
  gpuinject_install_output(bash-completion/completions/gpuanalyze completions bash)
  gpuinject_install_output(zsh/site-functions/_gpuanalyze completions zsh)
  gpuinject_install_output(fish/vendor_completions.d/gpuanalyze.fish completions fish)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)
gpuinject_install_notices(${notice_folder})
if(NOT SKBUILD)
  install(DIRECTORY docs/ DESTINATION share/doc/gpuinject)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME gpuinject-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
