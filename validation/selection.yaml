# The error rates and power of the item tests, under the default of `select` and under the paper's rule.
name: selection
title: Error rates of the item selection
replications: 200
setups:
  - { mu: 0.5, persons: [113, 500], n_dependent: 0 }
  - { mu: 0.5, persons: [113, 500], n_dependent: 8 }
methods:
  - selected: { name: default }
  - selected: { test: free, name: free split }
  - selected_one_pass: { name: paper's }
tables:
  flags:
    caption: The items that are flagged, in percent
    estimands: [any_false_positive, false_discovery_rate, power, drift_false_positive_rate]
    measures: [mean]
    percent: [mean]
    columns: [estimand]
  bias: { caption: The bias of ρ in the final model, estimands: [rho12], measures: [bias], columns: [method] }
