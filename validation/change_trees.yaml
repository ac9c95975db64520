# How often a tree over change or over items splits, and how often on the right covariate.
name: change_trees
title: Error rates and power of the trees over change and over items
generator: change_trees.py:draw
methods: [change_trees.py:first_split]
replications: 200
setups:
  - table: nothing
    over: change
    design:
      No dependence, and no difference: {}
      A level 1 SD higher: { level: 1 }
      The same, with memory of 0.7: { level: 1, memory: 0.7 }
      The same, with stable effects of SD 1.5: { level: 1, stable: 1.5 }
      Higher and more spread, on a floor: &floor { level: 1.5, spread: 1.5, items: 9, categories: 3, floor: 1.5 }
      The level follows a number; skew, drift and drop-out:
        &trend { x: trend, level: 1.5, skew: true, drift: 0.5, dropout: 0.25 }
      Higher, and more change in both of two arms: { arms: true, level: 1, change: 0.5, memory: 0.4 }
      Clusters, and a covariate of theirs: { x: cluster, icc: 0.1 }
      Higher, with memory, at three waves of 300 × 6: { persons: 300, items: 6, waves: 3, level: 1, memory: 0.5 }
  - table: nothing
    over: items
    design:
      No dependence, and no difference: {}
      Higher, and 0.5 more change: { level: 1, change: 0.5 }
      Those, with memory of 0.7: { level: 1, change: 0.5, memory: 0.7 }
      Those, with stable effects of SD 1.5: { level: 1, change: 0.5, stable: 1.5 }
      Higher, more spread and more change, on a floor: { <<: *floor, change: 0.5 }
      Level and change follow a number; skew, DIF and drop-out: { <<: *trend, drift: 0, change: 0.5, dif: 0.7 }
  - table: something
    over: change
    design:
      0.5 more change: { persons: 1000, change: 0.5 }
      The same above a number's median, with both kinds of dependence:
        { persons: 1000, x: numeric, change: 0.5, memory: 0.4, stable: 1 }
      The treatment's effect is 0.5 larger: { persons: 1000, arms: true, effect: 0.5 }
  - table: something
    over: items
    design:
      Two items drift by 0.8: { persons: 1000, own_drift: 0.8 }
      Four items have memory of 0.6: { persons: 1000, own_memory: 0.6 }
  - { table: searched, over: change, design: { The 500 persons of the search: { change: 0.25 } } }
  - { table: held out, over: change, design: { "500 further persons, held out": { persons: 1000, change: 0.25 } } }
labels: { splits: Splits, found: Found, difference: Estimated difference, covers: Coverage, table: Sample }
tables:
  nothing:
    &rate
    caption: Trees that split where there is nothing to find
    setups: { table: nothing }
    estimands: [splits]
    measures: [mean]
    percent: [mean]
    rows: [over, design]
    columns: [estimand]
  something: { <<: *rate, caption: Trees that split on the right covariate, setups: { table: something }, estimands: [found] }
  leaves:
    caption: The leaves of a tree that found a difference in change of 0.25
    setups: { table: [searched, held out] }
    estimands: [difference, covers]
    measures: [mean]
    columns: [estimand]
    digits: 2
