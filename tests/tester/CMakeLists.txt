rowmill_test(tester_test . rowmill::sdk)
