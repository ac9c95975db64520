# What the scripted study adds to its report.
measures: [scripted.py:worst_error]
tables:
  power:
    caption: Rejections
    labels: &labels { easy: Easy items, mu=0: No change }
    setups: { location: [hard, easy], n_dependent: 4 }
    models: 2pl
    estimands: mu2
    measures: [rejection, worst_error]
    rows: [mu]
    columns: [location, method, measure]
    percent: true
    digits: { worst_error: 2 }
    mcse: [rejection]
  pooled:
    caption: Pooled
    labels: *labels
    methods: unsplit
    estimands: [rho12, mu2]
    measures: bias
    panels: [model]
    rows: [n_dependent]
    columns: [measure]
    average: [mu, location, estimand]
figures:
  widths:
    caption: Widths.
    labels: *labels
    setups: { mu: 0.5 }
    models: rasch
    methods: split
    estimands: mu2
    measures: interval_width
    x: location
    colours: n_dependent
numbers:
  lowest: { methods: unsplit, models: 2pl, estimands: mu2, measures: bias, take: min }
  covers: { methods: split, models: 2pl, estimands: rho12, measures: coverage, average: [mu, location, n_dependent], percent: true }
