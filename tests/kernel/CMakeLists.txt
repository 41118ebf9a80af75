rowmill_test(kernel_test . rowmill_wire)
