rowmill_test(engine_test . rowmill_actors rowmill::sdk)
