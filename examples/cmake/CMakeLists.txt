# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where Rigel is installed> && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(saxpy LANGUAGES CXX)

find_package(Rigel 0.1 REQUIRED)

# No architecture is named: Rigel keeps the kernel off any GPU that nvcc's default does not suit.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
endif()

add_executable(saxpy main.cpp)
target_compile_features(saxpy PRIVATE cxx_std_17)
target_link_libraries(saxpy PRIVATE Rigel::rigel)
if(CMAKE_CUDA_COMPILER)
  target_sources(saxpy PRIVATE saxpy.cu)
  target_compile_definitions(saxpy PRIVATE SAXPY_HAS_CUDA)
endif()
