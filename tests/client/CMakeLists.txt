rowmill_test(client_test . rowmill_command)
