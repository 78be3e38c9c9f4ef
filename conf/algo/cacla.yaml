name: cacla
