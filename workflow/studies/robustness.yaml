# Is the final model of `itemsplit analyze` right where the paper's assumptions fail?
# Effects are in units of the trait, so each is its size in logits over the slope of 1.3.
name: robustness
title: The joint model on data that break the paper's assumptions
replications: 400 # the setups of three and six waves take most of the time
model: gpcm # for items of two categories, that is the 2PL
methods: [unsplit, joint]
setups:
  - &plain { items: 12, slopes: 1.3, rho: 0.7, mu: 0.5, shift: 0 } # no dependence
  - { <<: *plain, n_dependent: 12, trait_dependence: [0.923, 1.538] } # stable effects of 1.2 and 2
  - { <<: *plain, n_dependent: 12, shift: 0.269, persons: 250 } # weak memory, 0.35, on every item
  - { <<: *plain, n_dependent: 12, shift: 0.231, difficulty: 1.5, mu: 0 } # the same on a hard test
  - { <<: *plain, n_dependent: 4, shift: 0.538, persons: 113 } # the paper's sample size
  - { <<: *plain, n_drifting: 4, drift: 0.385, mu: 0, persons: [250, 500] } # a third drift one way
  - { <<: *plain, n_dependent: 12, trait_dependence: 0.923, categories: 4 } # ordered items
  - { <<: *plain, n_dependent: 12, shift: 0.269, categories: 4 }
  - { <<: *plain, n_dependent: 12, trait_dependence: 0.923, shift: 0.269, waves: 3, mu: 0.25 } # both
  - { <<: *plain, waves: 6, level: 0.7, rho: 0, mu: 0.1 } # a stable level, which is not Markov
