# The rows of Table 2 that the README quotes. A setup has the same data sets in every study.
name: headline
setups: { mu: 0.5, n_dependent: 10, location: [middle, easy, hard] }
labels: { location: The dependent items, rho12: ρ, mu2: Change }
tables:
  means:
    caption: Mean estimates with 10 dependent items, where ρ and the change are both 0.5
    estimands: [rho12, mu2]
    measures: [mean]
    mcse: false
    columns: [estimand, method]
