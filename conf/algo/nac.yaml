name: nac
