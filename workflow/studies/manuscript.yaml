# A small paper, from the simulation to its PDF. The last step needs pdflatex.
name: manuscript
title: Does the mean change survive response dependence?
replications: 400
setups:
  persons: [250, 500]
  items: 16
  mu: [0, 0.25]
  n_dependent: [0, 2, 4, 6]
  location: [easy, hard]
methods: [unsplit, split]
reference: split # the method that the other is compared with

manuscript: manuscript.tex # `itemsplit template manuscript.tex` prints it
labels: # for every table and figure
  unsplit: Unsplit
  split: Split
  easy: Easy items
  hard: Hard items
  mu=0: No change
  mu=0.25: Change of 0.25

tables:
  type1: # tables/type1.tex, with the label tab:type1
    caption: How often a change is called real when there is none
    setups: { mu: 0 }
    estimands: [mu2]
    measures: [rejection]
    rows: [persons, n_dependent]
    columns: [location, method]
    percent: true
  correlation:
    caption: The estimated correlation of the trait
    estimands: [rho12]
    measures: [bias, coverage]
    rows: [n_dependent, method]
    average: [mu, location, persons]
    percent: true
  price:
    caption: What ignoring the dependence gains and loses in the mean change
    estimands: [mu2]
    measures: [relative_precision, rmse_difference]
    rows: [n_dependent]
    average: [mu, location, persons]
    percent: true
    labels: { relative_precision: Precision, rmse_difference: RMSE }
  factors:
    caption: What the bias of the unsplit model depends on
    methods: [unsplit]
    measures: [bias]
    rows: [explained_by]
    percent: true

figures:
  change: # figures/change.pdf, and a float in figures/change.tex
    caption: Bias of the mean change.
    estimands: [mu2]
    measures: [bias]
    x: n_dependent
    columns: [location]
    average: [mu, persons]
    width: 8.5 cm
    height: 6 cm
    font_size: 8
    dpi: 600
  intervals:
    caption: Coverage of the 95% intervals.
    measures: [coverage]
    x: n_dependent
    dashes: location
    columns: [persons]
    average: [mu]
    percent: true
    width: 14 cm

numbers: # each is a command in numbers.tex, and has its Monte Carlo SE as \nameMCSE
  worstTypeOne: { setups: { mu: 0 }, methods: unsplit, estimands: mu2, measures: rejection, take: max, percent: true, digits: 0 }
  splitTypeOne:
    { setups: { mu: 0 }, methods: split, estimands: mu2, measures: rejection, average: [persons, n_dependent, location], percent: true }
  lowestBias: { methods: unsplit, estimands: mu2, measures: bias, take: min, digits: 2 }
  highestBias: { methods: unsplit, estimands: mu2, measures: bias, take: max, digits: 2 }
  rhoBias: { setups: { n_dependent: 6 }, methods: unsplit, estimands: rho12, measures: bias, average: [persons, mu, location] }
