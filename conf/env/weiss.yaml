name: weiss
