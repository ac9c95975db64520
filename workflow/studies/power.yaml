# The error rate and power of the item tests, by sample size.
name: power
title: Error rate and power of the item tests
replications: 50
setups:
  persons: [113, 250, 500]
  mu: 0.5
  n_dependent: 4
  shift: [0, 0.5, 1] # with 0, no item is dependent
methods: [unsplit, selected] # `selected` splits the items that `itemsplit analyze` picks
