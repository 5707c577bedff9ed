# find_package(muster) gives muster::muster, the static library, and muster::shared.
if(TARGET muster::muster)
    return()
endif()
get_filename_component(_muster_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(muster::muster STATIC IMPORTED)
set_target_properties(muster::muster PROPERTIES
    IMPORTED_LOCATION "${_muster_prefix}/lib/@STATIC@"
    INTERFACE_INCLUDE_DIRECTORIES "${_muster_prefix}/include"
    INTERFACE_LINK_LIBRARIES "@SYSTEM_LIBRARIES@")

add_library(muster::shared SHARED IMPORTED)
set_target_properties(muster::shared PROPERTIES
    IMPORTED_LOCATION "${_muster_prefix}/lib/@SHARED@"
    IMPORTED_IMPLIB "${_muster_prefix}/lib/@IMPORT@"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${_muster_prefix}/include")

unset(_muster_prefix)
