foreach(topic protocol rows admin jobs faults package)
  rowmill_python_test(Python.${topic} test_${topic}.py)
endforeach()
