# How often a Rasch tree splits, and flags sound items, with the default statistic and with the classic one.
name: rasch_trees
title: Error rates and power of the Rasch tree
generator: rasch_trees.py:draw
methods:
  - rasch_trees.py:first_split: { statistic: robust, name: default }
  - rasch_trees.py:first_split: { statistic: classic, name: classic }
replications: 600
setups:
  - table: no DIF
    design:
      A binary and a numeric covariate: {}
      Five covariates of all kinds: &five { covariates: "binary,age,income,rating,region" }
      The same, 60 × 10: { <<: *five, persons: 60, items: 10 }
      The same, 5,000 × 45: { <<: *five, persons: 5000, items: 45 }
      The same, four items: { <<: *five, items: 4 }
      20% of answers missing: { missing: 0.2 }
      8 partial credit items: { items: 8, categories: 4 }
      16 nominal levels, many rare: { covariates: country }
      The same, on a hard test: { covariates: country, ability: -2.5 }
      Half are 1 logit abler: { impact: 1 }
      Those over 50 are 1.5 logits abler: { focal: age > 50, impact: 1.5 }
      A tenth are 2 logits abler: &tenth { covariates: minority, focal: minority == 'y', impact: 2 }
      A tenth of 1,000 are 3 logits abler, on a hard test: { <<: *tenth, persons: 1000, impact: 3, ability: -3 }
      The richest 15% of 1,000 are 2 logits abler:
        &rich { persons: 1000, covariates: income, focal: income > 1.04, impact: 2 }
      They are 3 logits abler, on a hard test: { <<: *rich, impact: 3, ability: -3 }
  - table: DIF
    design:
      A binary split, DIF 0.6: { dif: 0.6 }
      The same, and 1 logit abler: { dif: 0.6, impact: 1 }
      A binary split, DIF 1, 150 × 10: { dif: 1, persons: 150, items: 10 }
      A split at age 40, DIF 0.7: { focal: age > 40, dif: 0.7 }
      A split of a continuous covariate, DIF 0.7: { covariates: income, focal: income > 0.5, dif: 0.7 }
      A split of a rating from 1 to 5, DIF 0.6: { covariates: rating, focal: rating > 3, dif: 0.6 }
      Two of six regions, DIF 0.9: { covariates: region, focal: region < 'c', dif: 0.9 }
      A tenth of the persons, DIF 1: { <<: *tenth, impact: 0, dif: 1 }
      One of 16 levels, many rare, DIF 1: { covariates: country, focal: country == 'b', dif: 1 }
  - table: slopes
    design:
      Groups 1 SD apart: &gap { persons: 1000, covariates: binary, impact: 1, slopes: 0.3 }
      Groups 0.5 SD apart: { <<: *gap, impact: 0.5 }
      5,000 persons: { <<: *gap, persons: 5000 }
      Log slopes of SD 0.45: { <<: *gap, slopes: 0.45 }
      Log slopes of SD 0.15, 500 persons: { <<: *gap, slopes: 0.15, persons: 500 }
      Six items: { <<: *gap, items: 6 }
      Ability follows a numeric covariate: { <<: *gap, covariates: income, focal: income }
      Ability follows an ordered one: { <<: *gap, covariates: grade, focal: rating, impact: 0.4 }
      Two of six regions are abler: { <<: *gap, covariates: region, focal: region < 'c' }
      Partial credit, 8 items: { <<: *gap, items: 8, categories: 4 }
      Graded answers with a floor, 9 items: { <<: *gap, items: 9, categories: 4, ability: -2, fault: graded }
      A fifth of the answers missing: { <<: *gap, missing: 0.2 }
      Each group has its own booklet: { <<: *gap, fault: booklets }
      Guessing of 0.2: { <<: *gap, fault: guessing }
      Skewed, and one group twice as spread: { <<: *gap, fault: spread }
  - table: items
    design:
      1,000 × 20: { <<: *gap, dif: 1 }
      5,000 × 20: { <<: *gap, dif: 1, persons: 5000 }
      1,000 × 8, partial credit: { <<: *gap, dif: 1, items: 8, categories: 4 }
labels: { splits: Splits, sound_item_flagged: A sound item is flagged, dif_flagged: DIF is flagged }
tables:
  no_dif:
    &rate
    caption: Trees that split without DIF, where the slopes are equal
    setups: { table: no DIF }
    estimands: [splits]
    measures: [mean]
    percent: [mean]
    columns: [method]
  dif: { <<: *rate, caption: Trees that split where two items have DIF, setups: { table: DIF } }
  slopes: { <<: *rate, caption: "Trees that split without DIF, where the slopes differ", setups: { table: slopes } }
  items:
    <<: *rate
    caption: The tests of single items at the first split
    setups: { table: items }
    estimands: [sound_item_flagged, dif_flagged]
    columns: [estimand, method]
