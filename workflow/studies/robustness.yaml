# Is the final model of `itemsplit analyze` right where the paper's assumptions fail?
# Effects are in units of the trait, so each is its size in logits, which the labels give, over the slope.
name: robustness
title: The joint model on data that break the paper's assumptions
replications: 200 # about half an hour of one core
model: generating # grm for graded answers, and else gpcm, which for two categories is the 2PL
methods: [unsplit, joint]
setups:
  - &plain { label: No dependence, items: 12, slopes: 1.3, rho: 0.7, mu: 0.5, shift: 0 }
  - &stable { <<: *plain, label: Stable effects of SD 1.2, n_dependent: 12, trait_dependence: 0.923 }
  - { <<: *stable, label: Stable effects of SD 2, trait_dependence: 1.538 }
  - &memory { <<: *plain, label: "Memory 0.35, 250 persons", n_dependent: 12, shift: 0.269, persons: 250 }
  - { <<: *plain, label: Memory 0.3 on a hard test, n_dependent: 12, shift: 0.231, difficulty: 1.5, mu: 0 }
  - { <<: *plain, label: "Memory 0.7 on 4 items, 113 persons", n_dependent: 4, shift: 0.538, persons: 113 }
  - { <<: *stable, label: "Stable effects of SD 1.2, four categories", categories: 4 }
  - { <<: *memory, label: "Memory 0.35, four categories", persons: 500, categories: 4 }
  - { label: "The paper's design, 4 dependent items", mu: 0.5, n_dependent: 4 }
  - { label: "The paper's design, 10 dependent items", mu: 0.5, n_dependent: 10 }
  # More waves
  - { <<: *stable, label: Stable effects and memory at three waves, shift: 0.269, waves: 3, mu: 0.25 }
  - { <<: *plain, label: A stable level at six waves, waves: 6, level: 0.7, rho: 0, mu: 0.1 }
  # Nobody changes
  - { <<: *stable, label: "No change, stable effects", rho: 0.999, mu: 0 }
  - { <<: *memory, label: "No change, memory", persons: 500, rho: 0.999, mu: 0 }
  - { <<: *plain, label: Items across the test drift, drift: 0.385, mu: 0, persons: [250, 500],
      drifting: { spread: [2, 5, 8, 11] } }
  - { <<: *plain, label: The central items drift, n_drifting: 4, drift: 0.385, mu: 0, persons: [250, 500] }
  # Trials
  - { <<: *plain, label: "Two arms, and nothing amiss", effect: 0 }
  - { <<: *plain, label: 3 items shift by 0.7 in one arm, effect: 0, n_arm_drifting: 3, arm_drift: 0.538 }
  - { <<: *plain, label: "20 clusters, ICC 0.05", mu: 0, clusters: 20, icc: 0.05 }
  - { <<: *plain, label: "20 clusters, ICC 0.2", mu: 0, clusters: 20, icc: 0.2 }
  - { <<: *plain, label: "20 randomised clusters, ICC 0.2", mu: 0, clusters: 20, icc: 0.2, effect: 0 }
  - &floor { label: Graded answers on a floor, items: 9, categories: 4, slopes: 2, floor: 0.1, rho: 0.875,
      shift: 0, item_model: grm, mu: -0.8 }
  - { <<: *floor, label: Unequal spread of change on a floor, item_model: gpcm, mu: 0, effect: 0, effect_sd: 1.09 }
  - &entry { <<: *floor, label: "Entry by a cut-off, rho 1", item_model: gpcm, mu: 0, rho: 0.999, entry: 10,
      persons: 300 } # about a quarter enter
  - { <<: *entry, label: "Entry by a cut-off, rho 0.8", rho: 0.8 }
labels:
  label: Truth
  rho13: Correlation of waves 1 and 3
  rho16: Correlation of waves 1 and 6
  unchanged_flagged: Called significant
  entry_found: Found
tables:
  rho:
    &errors
    caption: The correlation at two waves
    setups:
      &two_waves
      label:
        - No dependence
        - Stable effects of SD 1.2
        - Stable effects of SD 2
        - Memory 0.35, 250 persons
        - Memory 0.3 on a hard test
        - Memory 0.7 on 4 items, 113 persons
        - Stable effects of SD 1.2, four categories
        - Memory 0.35, four categories
        - The paper's design, 4 dependent items
        - The paper's design, 10 dependent items
    estimands: [rho12]
    measures: [bias, coverage]
    percent: true
    mcse: [bias]
    rows: [label]
    columns: [method, measure]
  change: { <<: *errors, caption: The mean change at two waves, estimands: [mu2] }
  three_waves:
    <<: *errors
    caption: Stable effects of SD 1.2 and memory of 0.35, at three waves
    setups: { label: Stable effects and memory at three waves }
    estimands: [rho12, rho13, mu3]
    rows: [estimand]
  six_waves:
    <<: *errors
    caption: No dependence, and a level that persons keep over six waves
    setups: { label: A stable level at six waves }
    estimands: [rho12, rho16, mu6]
    rows: [estimand]
  width:
    caption: The width of the intervals without dependence
    setups: { label: No dependence }
    estimands: [rho12, mu2]
    measures: [interval_width]
    rows: [estimand]
    columns: [method]
  cause:
    &rates
    caption: The cause that is named, in percent
    setups: *two_waves
    methods: [joint]
    estimands: [cause_none, cause_memory, cause_stable, cause_both, cause_undecided]
    measures: [mean]
    percent: [mean]
    digits: 0
    mcse: false
    rows: [label]
    columns: [estimand]
  persons:
    <<: *rates
    caption: Unchanged persons whose change is called significant, in percent
    setups: { label: ["No change, stable effects", "No change, memory", "Entry by a cut-off, rho 1"] }
    estimands: [unchanged_flagged]
    digits: 1
    mcse: true
  drift:
    <<: *errors
    caption: A change is called real where there is none, in percent
    setups: { label: [Items across the test drift, The central items drift] }
    estimands: [mu2]
    measures: [rejection]
    mcse: true
    rows: [label, persons]
    columns: [method]
  arms:
    <<: *errors
    caption: The arms' difference in change, where there is none
    setups:
      label:
        - Two arms, and nothing amiss
        - 3 items shift by 0.7 in one arm
        - 20 randomised clusters, ICC 0.2
        - Unequal spread of change on a floor
    estimands: [difference2]
  one_arm:
    <<: *errors
    caption: The mean change of one group
    setups:
      label:
        - 20 clusters, ICC 0.05
        - 20 clusters, ICC 0.2
        - Graded answers on a floor
        - Entry by a cut-off, rho 1
        - Entry by a cut-off, rho 0.8
    estimands: [mu2]
  entry:
    <<: *rates
    caption: An entry cut-off is found, in percent
    setups: { label: [Graded answers on a floor, Unequal spread of change on a floor, "Entry by a cut-off, rho 1", "Entry by a cut-off, rho 0.8"] }
    estimands: [entry_found]
    digits: 1
