cmake_minimum_required(VERSION 3.16)
project(tag C)
set(CMAKE_C_STANDARD 99)

find_package(muster REQUIRED)
find_package(SDL2 REQUIRED)

add_executable(tag tag.c)
target_link_libraries(tag PRIVATE muster::muster SDL2::SDL2)
