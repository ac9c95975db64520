# Rasch trees beside Andersen's test: error rate, power, and recovery of the true groups.
name: trees
title: Rasch trees beside Andersen's test
generator: trees
replications: 200
setups:
  persons: 500
  items: 20
  structure: [binary, numeric, interaction] # which covariates make the focal group
  cut: 0.7 # on the numeric covariate, away from the median that Andersen's test must guess
  impact: 0.5 # the focal group is abler, which is no DIF
  slope_sd: [0, 0.3] # real items differ in slope, and then a gap in ability can look like DIF
  dif: [0, 0.5, 1, 1.5] # how much harder four items are for it
model: rasch
methods: [tree, andersen_binary, andersen_median]
tables:
  finding:
    caption: Data sets in which DIF is found, in percent, where the slopes differ
    setups: { slope_sd: 0.3, dif: [0, 0.5, 1.5] }
    estimands: [detected]
    measures: [mean]
    percent: [mean]
    rows: [structure, dif]
    columns: [method]
