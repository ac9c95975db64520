# A few seconds of every step, to check an installation or a cluster profile.
name: smoke
replications: 10
setups:
  persons: 300
  items: 12
  mu: [0, 0.5]
  n_dependent: [2, 4]
methods: [unsplit, split]
