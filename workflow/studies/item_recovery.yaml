# Are the item parameters recovered, with and without splitting?
name: item_recovery
title: Recovery of the item parameters
replications: 400
item_parameters: true
setups:
  items: 12
  slopes:
    varied: [0.7, 1, 1.4, 0.7, 1, 1.4, 0.7, 1, 1.4, 0.7, 1, 1.4]
  persons: [500, 2000]
  mu: 0.5
  n_dependent: [2, 4]
methods: [unsplit, split]
