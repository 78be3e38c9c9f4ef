name: chebyshev
