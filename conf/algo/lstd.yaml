name: lstd
