# The error rate and power of the item tests, by sample size.
name: power
title: Error rate and power of the item tests
replications: 100
setups:
  persons: [113, 250, 500]
  items: 12
  mu: 0.5
  n_dependent: 3
  shift: [0, 0.5, 1] # with 0, no item is dependent
methods: [unsplit, selected] # `selected` splits the items that the `shift` test flags
tables:
  finding:
    caption: The item tests' power and errors, in percent
    methods: [selected]
    estimands: [power, test_size, false_discovery_rate]
    measures: [mean]
    percent: [mean]
    rows: [shift, persons]
    columns: [estimand]
