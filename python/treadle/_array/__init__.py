"""The array API standard, and NumPy's everyday extras. All the work is in C++."""
