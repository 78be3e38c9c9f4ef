name: recursive_lstd
