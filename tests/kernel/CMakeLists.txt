rowmill_test(kernel_test . rowmill_wire rowmill_loader rowmill_coordinator rowmill_config rowmill::sdk)
add_dependencies(kernel_test rowmilld invert-plugin wordcount-plugin)
