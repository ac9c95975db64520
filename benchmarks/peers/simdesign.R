# The paper's study in SimDesign, fitted by mirt at its defaults, with standard errors.
# Usage: Rscript simdesign.R REPLICATIONS PERSONS ITEMS N_DEPENDENT[,N_DEPENDENT...]
# Prints CSV: each setup's mean estimates of rho.
suppressMessages({
  library(SimDesign)
  library(mirt)
})
arguments <- commandArgs(TRUE)
design <- createDesign(
  persons = as.integer(arguments[2]), items = as.integer(arguments[3]),
  n_dependent = as.integer(strsplit(arguments[4], ",")[[1]])
)

dependent_items <- function(condition) {
  (condition$items - condition$n_dependent) %/% 2 + seq_len(condition$n_dependent)
}

generate <- function(condition, fixed_objects) {
  theta <- rmvnorm(condition$persons, c(0, 0.5), matrix(c(1, 0.5, 0.5, 1), 2))
  thresholds <- seq(-2, 2, length.out = condition$items)
  answer <- function(logit) (runif(length(logit)) < plogis(logit)) * 1
  first <- answer(outer(theta[, 1], thresholds, "-"))
  logit <- outer(theta[, 2], thresholds, "-")
  dependent <- dependent_items(condition)
  logit[, dependent] <- logit[, dependent] + 2 * first[, dependent] - 1
  list(first = first, second = answer(logit))
}

# A column per item version. An anchor's two columns share their slope and intercept.
fit_2pl <- function(dat, split) {
  items <- ncol(dat$first)
  anchors <- setdiff(seq_len(items), split)
  after <- function(previous) ifelse(dat$first[, split, drop = FALSE] == previous, dat$second[, split], NA)
  answers <- cbind(dat$first, dat$second[, anchors], after(0), after(1))
  colnames(answers) <- paste0("v", seq_len(ncol(answers)))
  model <- mirt.model(sprintf("F1 = 1-%d\nF2 = %d-%d\nCOV = F1*F2, F2*F2\nMEAN = F2", items, items + 1, ncol(answers)))
  values <- mirt(answers, model, "2PL", pars = "values")
  number <- function(column, name) values$parnum[values$item == paste0("v", column) & values$name == name]
  equal <- c(
    lapply(seq_along(anchors), function(k) c(number(anchors[k], "a1"), number(items + k, "a2"))),
    lapply(seq_along(anchors), function(k) c(number(anchors[k], "d"), number(items + k, "d")))
  )
  for (pair in equal) values$value[pair] <- mean(values$value[pair])
  fitted <- mirt(answers, model, "2PL", pars = values, constrain = equal, SE = TRUE, verbose = FALSE)
  cov2cor(coef(fitted, simplify = TRUE)$cov)[1, 2]
}

analyse <- function(condition, dat, fixed_objects) {
  c(unsplit = fit_2pl(dat, integer()), split = fit_2pl(dat, dependent_items(condition)))
}

summarise <- function(condition, results, fixed_objects) colMeans(results)

summary <- runSimulation(
  design, as.integer(arguments[1]), generate, analyse, summarise,
  packages = "mirt", seed = seq_len(nrow(design)), save = FALSE, verbose = FALSE
)
write.csv(as.data.frame(summary)[c("n_dependent", "unsplit", "split")], row.names = FALSE)
