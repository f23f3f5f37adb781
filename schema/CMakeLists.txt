file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB sql_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} v*/*.sql)

add_library(gpuinject_schema STATIC ${sources})
gpuinject_embed(gpuinject_schema schema_files ${sql_files})
target_include_directories(gpuinject_schema PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpuinject_schema PUBLIC GPUINJECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpuinject_schema PUBLIC deps::sqlite deps::fmt deps::iberty)
