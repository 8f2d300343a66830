cmake_minimum_required(VERSION 3.21...4.1)
project(thetahat LANGUAGES CXX)

set(THETAHAT_LEVELS "native" CACHE STRING
    "Instruction sets to build: native (the baseline and this CPU's best), all, or a list")
set(THETAHAT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The modules define the same symbols for different CPUs, and must never share one.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# PATHS come last: the system's or conda's Eigen wins over the build requirement's.
# No version is given, since asking for 3.4 would reject 5.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE cmeel_prefixes)
find_package(Eigen3 CONFIG REQUIRED HINTS ENV CONDA_PREFIX PATHS ${cmeel_prefixes})

try_run(cpu_level probe_compiled ${CMAKE_BINARY_DIR} ${PROJECT_SOURCE_DIR}/cmake/cpu_level.cpp
        CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}/cpp)
set(all_levels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND all_levels x86-64-v3 x86-64-v4)
endif()
if(THETAHAT_LEVELS STREQUAL "all")
  set(levels ${all_levels})
elseif(THETAHAT_LEVELS STREQUAL "native")
  list(GET all_levels 0 ${cpu_level} levels)
  list(REMOVE_DUPLICATES levels)
else()
  set(levels ${THETAHAT_LEVELS})
endif()

if(MSVC)
  set(flags /W3 /utf-8 /bigobj)
  set(flags_x86-64-v3 /arch:AVX2)
  set(flags_x86-64-v4 /arch:AVX512)
else()
  # Double-double arithmetic needs every rounding as written, so only explicit FMAs are fused.
  set(flags -Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math
            -Wno-missing-field-initializers)
  set(flags_x86-64-v3 -march=x86-64-v3)
  set(flags_x86-64-v4 -march=x86-64-v4 -mprefer-vector-width=512)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these on its own AVX-512 headers and on Eigen's packet types.
  list(APPEND flags -Wno-maybe-uninitialized -Wno-uninitialized -Wno-ignored-attributes)
  # Copies of a few registers are quicker in line than as calls to memmove.
  list(APPEND flags -fno-tree-loop-distribute-patterns)
endif()
if(THETAHAT_SANITIZE)
  list(APPEND flags -fsanitize=${THETAHAT_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=${THETAHAT_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpu_module")

foreach(level IN LISTS levels)
  string(MAKE_C_IDENTIFIER _thetahat_${level} module)
  pybind11_add_module(${module} NO_EXTRAS ${sources})
  target_include_directories(${module} PRIVATE cpp)
  target_link_libraries(${module} PRIVATE Eigen3::Eigen Threads::Threads)
  target_compile_definitions(${module} PRIVATE THETAHAT_MODULE=${module} THETAHAT_LEVEL="${level}")
  target_compile_options(${module} PRIVATE ${flags} ${flags_${level}})
  target_precompile_headers(${module} PRIVATE cpp/core/matrix.h cpp/core/errors.h <memory> <optional>)
  install(TARGETS ${module} DESTINATION thetahat)
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu_module.cpp)
target_include_directories(_cpu PRIVATE cpp)
install(TARGETS _cpu DESTINATION thetahat)
