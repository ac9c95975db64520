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
tables:
  finding:
    caption: The bias under stable effects on 8 items, by their SD
    setups: { mu: 0.5 }
    estimands: [rho12, mu2]
    measures: [bias]
    columns: [estimand, method]
