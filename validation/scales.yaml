# How often the checks of the scale make a serious remark, on sound scales and on unsound ones.
name: scales
title: Error rates of the checks of the scale
generator: scales.py:draw
methods: [scales.py:remarks]
replications: 200
setups:
  - fault: none
    scale:
      100 persons: { persons: 100 }
      5,000 persons: { persons: 5000 }
      5 items: { items: 5 }
      40 items, 200 persons: { items: 40, persons: 200 }
      Equal slopes, fitted as rasch: { slopes: [1.3, 1.3], equal_slopes: true }
      5 categories, 100 persons: { categories: 5, persons: 100 }
      5 categories, 6 items, 5,000 persons: { categories: 5, items: 6, persons: 5000 }
      A floor, 150 persons:
        &floor { persons: 150, items: 9, categories: 4, slopes: [1.5, 3], locations: [1.2, 2.2], steps: [0.9, 0.6] }
      A floor and a skewed trait, 2,000 persons: { <<: *floor, persons: 2000, skew: 0.5 }
      A skewness of 1.75, 2,000 persons: { skew: 0.5, persons: 2000 }
      15% of answers missing: { missing: 0.15 }
      Arms 1.5 SDs apart: { arms: 1.5 }
      6 waves with stable effects and memory, 200 persons: { waves: 6, stable: 1, memory: 0.5, persons: 200 }
  - fault: two traits
    scale:
      Two traits that correlate 0.5: { second: 0.5 }
      Two traits that correlate 0.7, 4 categories: { second: 0.7, categories: 4 }
      Two traits that correlate 0.5, 4 categories, 150 persons: { second: 0.5, categories: 4, persons: 150 }
      A wording factor of SD 1, 4 categories: { wording: 1, categories: 4 }
  - fault: pair
    scale:
      An item is copied by 60% of the persons: { copied: 0.6 }
      An item is copied by all of 150 persons: { copied: 1, persons: 150 }
  - { fault: unrelated, scale: { An item is unrelated to the others: { first_item: unrelated } } }
  - { fault: misfit, scale: { "An item rises and falls, 4 categories": { first_item: peaked, categories: 4 } } }
  - { fault: targeting, scale: { The items are 3 SDs too hard: { locations: [2.5, 3.5] } } }
  - { fault: reliability, scale: { 6 items with slopes of 0.5 to 0.8: { items: 6, slopes: [0.5, 0.8] } } }
  - { fault: category, scale: { A narrow category among 4: { categories: 4, steps: [1, 0.25] } } }
labels: { any_remark: Any remark, right_remark: The right remark }
tables:
  sound:
    caption: Sound scales that get a serious remark
    setups: { fault: none }
    <<: &rate { measures: [mean], percent: [mean], columns: [estimand] }
    estimands: [any_remark]
  unsound:
    caption: Unsound scales whose fault is named
    setups: { fault: [two traits, pair, unrelated, misfit, targeting, reliability, category] }
    <<: *rate
    estimands: [right_remark]
