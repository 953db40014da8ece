cmake_minimum_required(VERSION 3.21)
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
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(WARNING "This compiler has no OpenMP: graphreg will use one thread.")
endif()

add_library(graphreg_settings INTERFACE)
target_include_directories(graphreg_settings INTERFACE csrc)
target_compile_options(graphreg_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-psabi -fno-math-errno $<$<BOOL:${GRAPHREG_WERROR}>:-Werror>)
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
  target_compile_options(kernels_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(kernels_${isa} PRIVATE graphreg_settings)
  target_link_libraries(_core PRIVATE kernels_${isa})
endfunction()

if(kernels)
  add_kernels(baseline)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(__x86_64__ "" GRAPHREG_X86_64)
  if(GRAPHREG_X86_64)
    add_kernels(avx2 -mavx2 -mfma)
    add_kernels(avx512 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  endif()
endif()

install(TARGETS _core DESTINATION graphreg)

# Cython's one job: SciPy offers its BLAS and LAPACK only as a Cython interface.
set(bridge ${CMAKE_CURRENT_SOURCE_DIR}/src/graphreg/_scipy_blas.pyx)
add_custom_command(OUTPUT _scipy_blas.cpp DEPENDS ${bridge} VERBATIM
  COMMAND Python::Interpreter -m cython --cplus ${bridge} -o _scipy_blas.cpp)
Python_add_library(_scipy_blas MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/_scipy_blas.cpp)
install(TARGETS _scipy_blas DESTINATION graphreg)
