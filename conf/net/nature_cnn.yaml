name: nature_cnn
