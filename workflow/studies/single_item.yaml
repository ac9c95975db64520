# Does one dependent item already show, as the paper says?
name: single_item
title: A single dependent item
replications: 200
target_mcse: { rho12: 0.0015 } # the effect is small, so each setup runs until its bias is this precise
max_replications: 1200
setups:
  - { mu: 0.5, n_dependent: 0 }
  - { mu: 0.5, n_dependent: 1, location: [middle, easy, hard] }
methods: [unsplit, split]
tables:
  finding:
    caption: The bias that one dependent item causes
    estimands: [rho12, mu2]
    measures: [bias]
    columns: [estimand, method]
