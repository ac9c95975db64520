# Tables 3 to 6 and Figures 2 and 3, on simulated data of the paper's size.
name: example
analyses:
  simulated: # the paper's Roland-Morris data are not public
    title: "Simulated data: 113 persons, 24 items, 8 of them dependent"
    simulate: { persons: 113, items: 24, n_dependent: 8, mu: 0.5 }
  # mine:
  #   file: answers.csv # relative to this config
  #   model: gpcm
  #   options: { id: patient, missing: [-99, 9] } # those of `itemsplit analyze`
