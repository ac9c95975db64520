# The paper's missing table: memory, a stable effect, both or neither, on some items or on all.
name: causes
title: Memory and stable effects, fitted four ways
replications: 100
setups:
  mu: 0.5
  n_dependent: [4, 10, 24] # of 24. Splitting all of them leaves no anchor, and so no mean change
  shift: [0, 1] # memory
  trait_dependence: [0, 1.5] # the SD of a stable effect
methods: [unsplit, split, stable, joint]
