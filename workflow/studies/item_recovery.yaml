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
tables:
  finding:
    caption: The slopes of three items, with 2,000 persons. Items 5 to 8 are dependent.
    setups: { persons: 2000, n_dependent: 4 }
    estimands: [item03_slope, item05_slope, item06_slope]
    measures: [bias, coverage]
    percent: true
    rows: [estimand]
    columns: [method, measure]
