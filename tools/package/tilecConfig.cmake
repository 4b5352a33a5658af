# find_package(tilec) gives the targets tilec::tilec, tilec::tilert and tilec::tilert_static, and:
#
#   tile_add_library(<name> [STATIC | SHARED] <file.tile>...
#                    [CPU <cpu>] [DEFINES <NAME=VALUE>...] [OPTIONS <option>...])
if(CMAKE_VERSION VERSION_LESS 3.20)
    set(tilec_FOUND FALSE)
    set(tilec_NOT_FOUND_MESSAGE "tilec needs CMake 3.20, to follow imports")
    return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

if(NOT TARGET tilec::tilec)
    get_filename_component(_tilec_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
    get_filename_component(_tilec_prefix "${_tilec_here}/../../.." ABSOLUTE)
    add_executable(tilec::tilec IMPORTED)
    add_library(tilec::tilert SHARED IMPORTED)
    add_library(tilec::tilert_static STATIC IMPORTED)
    set_target_properties(tilec::tilec PROPERTIES IMPORTED_LOCATION "${_tilec_prefix}/bin/tilec")
    set(_tilec_lib "${_tilec_prefix}/lib")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
        string(APPEND _tilec_lib /aarch64-linux-gnu)
    endif()
    set_target_properties(tilec::tilert PROPERTIES IMPORTED_LOCATION "${_tilec_lib}/libtilert.so")
    set_target_properties(tilec::tilert_static PROPERTIES IMPORTED_LOCATION "${_tilec_lib}/libtilert.a")
    set_target_properties(tilec::tilert tilec::tilert_static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_tilec_prefix}/include" INTERFACE_LINK_LIBRARIES -pthread)
endif()

function(tile_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" CPU "DEFINES;OPTIONS")
    if(NOT arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "tile_add_library(${name}) needs a .tile file")
    endif()
    # A project is seldom run only where it is built.
    if(NOT arg_CPU AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
        set(arg_CPU aarch64)
    elseif(NOT arg_CPU)
        set(arg_CPU portable)
    endif()
    list(TRANSFORM arg_DEFINES PREPEND -D)

    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tile")
    file(MAKE_DIRECTORY "${folder}")
    set(outputs)
    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        get_filename_component(source "${source}" ABSOLUTE)
        get_filename_component(stem "${source}" NAME_WLE)
        if("${folder}/${stem}.o" IN_LIST outputs)
            message(FATAL_ERROR "tile_add_library(${name}) has two files that would make ${stem}.h")
        endif()
        add_custom_command(
            OUTPUT "${folder}/${stem}.o" "${folder}/${stem}.h"
            COMMAND tilec::tilec build "${source}" -o "${folder}/${stem}.o" -MD --cpu ${arg_CPU}
                    $<$<CONFIG:Debug,RelWithDebInfo>:-g> ${arg_DEFINES} ${arg_OPTIONS}
            DEPENDS "${source}" tilec::tilec
            DEPFILE "${folder}/${stem}.d"
            COMMENT "Building Tile object ${stem}.o"
            COMMAND_EXPAND_LISTS VERBATIM)
        list(APPEND outputs "${folder}/${stem}.o" "${folder}/${stem}.h")
    endforeach()

    if(arg_SHARED)
        add_library(${name} SHARED ${outputs})
        target_link_libraries(${name} PUBLIC tilec::tilert)
    else()
        add_library(${name} STATIC ${outputs})
        target_link_libraries(${name} PUBLIC tilec::tilert_static)
    endif()
    if(CMAKE_C_COMPILER_LOADED)
        set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
    else()
        set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    endif()
    target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
endfunction()

cmake_policy(POP)
