# Is the final model of `itemsplit analyze` right where the paper's assumptions fail?
# Effects are in units of the trait, so each is its size in logits over the slope.
name: robustness
title: The joint model on data that break the paper's assumptions
replications: 400 # about two hours of one core, of which the six waves take half
model: generating # grm for graded answers, and else gpcm, which for two categories is the 2PL
methods: [unsplit, joint]
setups:
  - &plain { items: 12, slopes: 1.3, rho: 0.7, mu: 0.5, shift: 0 } # no dependence
  - { <<: *plain, n_dependent: 12, trait_dependence: [0.923, 1.538] } # stable effects of 1.2 and 2
  - { <<: *plain, n_dependent: 12, shift: 0.269, persons: 250 } # weak memory, 0.35, on every item
  - { <<: *plain, n_dependent: 12, shift: 0.231, difficulty: 1.5, mu: 0 } # the same on a hard test
  - { <<: *plain, n_dependent: 4, shift: 0.538, persons: 113 } # the paper's sample size
  - { <<: *plain, drifting: { spread: [2, 5, 8, 11] }, drift: 0.385, mu: 0, persons: [250, 500] } # a third drift
  - { <<: *plain, n_drifting: 4, drift: 0.385, mu: 0, persons: [250, 500] } # the most informative third do
  - { <<: *plain, n_dependent: 12, trait_dependence: 0.923, categories: 4 } # ordered items
  - { <<: *plain, n_dependent: 12, shift: 0.269, categories: 4 }
  - { <<: *plain, n_dependent: 12, trait_dependence: 0.923, shift: 0.269, waves: 3, mu: 0.25 } # both
  - { <<: *plain, waves: 6, level: 0.7, rho: 0, mu: 0.1 } # a stable level, which is not Markov
  - { <<: *plain, n_dependent: 12, trait_dependence: 0.923, rho: 0.999, mu: 0 } # nobody changes
  - { <<: *plain, n_dependent: 12, shift: 0.269, rho: 0.999, mu: 0 }
  - { mu: 0.5, n_dependent: [4, 10] } # the paper's design
  # Trials
  - { <<: *plain, effect: 0 } # two arms, and nothing amiss
  - { <<: *plain, effect: 0, n_arm_drifting: 3, arm_drift: 0.538 } # a response shift of 0.7
  - { <<: *plain, mu: 0, clusters: 20, icc: [0.05, 0.2] }
  - { <<: *plain, mu: 0, clusters: 20, icc: 0.2, effect: 0 } # randomised by cluster
  - &floor { items: 9, categories: 4, slopes: 2, floor: 0.1, rho: 0.875, shift: 0, item_model: grm, mu: -0.8 }
  - { <<: *floor, item_model: gpcm, mu: 0, effect: 0, effect_sd: 1.09 } # the arms' changes have SDs 0.5 and 1.2
  - { <<: *floor, item_model: gpcm, mu: 0, rho: [0.999, 0.8], entry: 10, persons: 300 } # about a quarter enter
