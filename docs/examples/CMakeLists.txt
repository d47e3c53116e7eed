find_package(ZLIB REQUIRED)

add_executable(fashion_mnist fashion_mnist.cpp)
target_link_libraries(fashion_mnist PRIVATE sdfuse::sdfuse ZLIB::ZLIB)

add_test(NAME demo COMMAND fashion_mnist)
set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "test accuracy (8[7-9]|9[0-9])")
