# What does it cost to split items that have no dependence?
name: oversplit
title: Splitting items that have no dependence
replications: 500
setups:
  mu: 0.5
  n_dependent: [0, 4, 8]
methods: [unsplit, split, oversplit_4, oversplit_12] # the last two also split 4 and 12 clean items
tables:
  finding:
    caption: Bias and precision with 8 dependent items
    setups: { n_dependent: 8 }
    estimands: [rho12, mu2]
    measures: [bias, empirical_se]
