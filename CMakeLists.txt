cmake_minimum_required(VERSION 3.22)
project(graphreg LANGUAGES CXX)

option(GRAPHREG_WERROR "Treat compiler warnings as errors" OFF)
option(GRAPHREG_SANITIZE "Check every access with AddressSanitizer, UBSan and assertions" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation would mix code compiled for different instruction sets.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
# The suffix finds the Eigen that pip installed, ahead of any system copy.
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "graphreg needs GCC's vector extensions. Add Visual Studio's Clang tools.")
endif()

# Apple's compiler understands OpenMP, but the library comes from conda or Homebrew.
if(APPLE)
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX} /opt/homebrew/opt/libomp /usr/local/opt/libomp)
elseif(WIN32)
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
  list(APPEND CMAKE_PREFIX_PATH "${compiler_folder}/.." "$ENV{ProgramFiles}/LLVM")
endif()
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(WARNING "OpenMP (libomp, for Clang) was not found: graphreg will use one thread.")
elseif(WIN32 AND OpenMP_libomp_LIBRARY)
  # Python looks for a module's DLLs beside it, and not on PATH.
  cmake_path(REPLACE_FILENAME OpenMP_libomp_LIBRARY ../bin/libomp.dll OUTPUT_VARIABLE libomp)
  install(FILES "${libomp}" DESTINATION graphreg)
endif()

# clang-cl takes GCC's options behind a prefix, and reads a bare -Wall as -Weverything.
set(gnu $<$<BOOL:${MSVC}>:/clang:>)

add_library(graphreg_settings INTERFACE)
target_include_directories(graphreg_settings INTERFACE csrc)
target_compile_options(graphreg_settings INTERFACE ${gnu}-Wall
  -Wextra -Wshadow -Wno-psabi ${gnu}-fno-math-errno $<$<BOOL:${GRAPHREG_WERROR}>:-Werror>)
# A & between conditions is there to spare a branch.
target_compile_options(graphreg_settings INTERFACE
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
if(WIN32)
  target_compile_definitions(graphreg_settings INTERFACE NOMINMAX _CRT_SECURE_NO_WARNINGS)
endif()
if(GRAPHREG_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Lines for the reports are enough; full debugging information doubles the time to compile.
  target_compile_options(graphreg_settings INTERFACE
    ${sanitizers} -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
  target_link_options(graphreg_settings INTERFACE ${sanitizers})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS csrc/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS csrc/*.simd.cpp)
list(REMOVE_ITEM sources ${kernels})

pybind11_add_module(_core ${sources})
target_compile_definitions(_core PRIVATE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
target_link_libraries(_core PRIVATE
  graphreg_settings Eigen3::Eigen Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

# Each *.simd.cpp is compiled once per instruction set; csrc/base/dispatch.hpp picks at run time.
function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${kernels})
  target_compile_definitions(kernels_${isa} PRIVATE GRAPHREG_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${gnu}-ffp-contract=fast ${ARGN})
  target_link_libraries(kernels_${isa} PRIVATE graphreg_settings)
  target_link_libraries(_core PRIVATE kernels_${isa})
endfunction()

# Its distances must equal, bit for bit, those that a search by radius compares with them.
set_source_files_properties(csrc/neighbors/kd_kernels.simd.cpp
  PROPERTIES COMPILE_OPTIONS ${gnu}-ffp-contract=off)

add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" GRAPHREG_X86_64)
if(GRAPHREG_X86_64)
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
else()
  # Outside the kernels a * b - c * d must round both products, as it does on x86-64.
  target_compile_options(_core PRIVATE ${gnu}-ffp-contract=off)
endif()

install(TARGETS _core DESTINATION graphreg)

# Cython's one job: SciPy offers its BLAS and LAPACK only as a Cython interface.
set(bridge ${CMAKE_CURRENT_SOURCE_DIR}/src/graphreg/_scipy_blas.pyx)
add_custom_command(OUTPUT _scipy_blas.cpp DEPENDS ${bridge} VERBATIM
  COMMAND Python::Interpreter -m cython --cplus ${bridge} -o _scipy_blas.cpp)
Python_add_library(_scipy_blas MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/_scipy_blas.cpp)
install(TARGETS _scipy_blas DESTINATION graphreg)
