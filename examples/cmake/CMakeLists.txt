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

# With nvcc, the same file also runs on GPUs.
if(CMAKE_CUDA_COMPILER)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
  target_compile_features(saxpy PRIVATE cuda_std_17)
  target_compile_options(saxpy PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
endif()
