rowmill_test(protocol_test . rowmill_wire nlohmann_json::nlohmann_json)
