# gpuinject_embed(TARGET FUNCTION FILES...) compiles text files into TARGET and defines
#   std::span<const EmbeddedFile> gpuinject::FUNCTION();
# Each file is named by its path from the current source folder.
if(CMAKE_SCRIPT_MODE_FILE)
  string(REPLACE "|" ";" FILES "${FILES}")
  set(entries "")
  foreach(name IN LISTS FILES)
    file(READ ${BASE}/${name} text)
    string(APPEND entries "    {\"${name}\", R\"EMBEDDED(${text})EMBEDDED\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"schema/embedded_file.h\"\nnamespace gpuinject {\n"
       "std::span<const EmbeddedFile> ${FUNCTION}() {\n  static const EmbeddedFile files[] = {\n"
       "${entries}" "  };\n  return files;\n}\n}\n")
  return()
endif()

function(gpuinject_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  string(REPLACE ";" "|" files "${ARGN}")
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DBASE=${CMAKE_CURRENT_SOURCE_DIR} -DFILES=${files} -DFUNCTION=${function}
            -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
