name: pal
