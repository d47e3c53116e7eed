find_package(ZLIB REQUIRED)

add_executable(fashion_mnist fashion_mnist.cpp)
target_link_libraries(fashion_mnist PRIVATE sdfuse::sdfuse ZLIB::ZLIB)
