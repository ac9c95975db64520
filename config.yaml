# The simulation study of Olsbjerg and Christensen (2015). docs/study-reference.md lists every key.
name: paper # results go to results/<name>/
seed: 2015 # with a setup's own values and a replication's number, it fixes each data set
replications: 100 # raise it, and only the new ones are computed

setups: # a list is a factor, and factors are crossed: here 2 x 5 x 3 = 30 setups
  persons: 500
  items: 24 # thresholds equidistant from -2 to 2, slopes 1
  rho: 0.5 # the correlation of the trait at the two waves
  mu: [0, 0.5] # the change in its mean
  n_dependent: [2, 4, 6, 8, 10] # items whose second answer depends on the first
  location: [middle, easy, hard] # they have the central, the lowest or the highest thresholds
  shift: 1 # their wave-2 threshold: + shift after a 0, - shift after a 1

model: 2pl # rasch, 2pl, pcm or gpcm, or a list of them
methods: [unsplit, split] # ignore the dependence, or split the dependent items
