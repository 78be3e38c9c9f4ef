name: td
