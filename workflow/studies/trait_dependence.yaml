# The rival explanation: a stable person-by-item effect, with no response dependence.
name: trait_dependence
title: Trait dependence in place of response dependence
replications: 400
setups:
  mu: [0, 0.5]
  n_dependent: 8
  shift: 0
  trait_dependence: [0, 0.5, 1, 1.5, 2] # the effect's SD
methods: [unsplit, split]
