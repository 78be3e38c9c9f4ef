name: fourier
