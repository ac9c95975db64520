# Trees over change and over items: each should find its own kind of difference, and no other.
name: wave_trees
title: Trees over change and over items
generator: wave_trees
replications: 100 # about half an hour of one core
setups:
  persons: 1000 # with 500, the tree over items seldom finds this drift
  items: 12
  slopes: 1.3
  slope_sd: 0.3
  rho: 0.7
  mu: 0.3
  shift: 0.3 # everyone has some memory
  impact: 1 # the focal group starts higher, which must split neither tree
  focal_change: [0, 0.5] # it changes more
  focal_drift: [0, 0.8] # two items become harder for it
methods: [change_tree, item_tree]
