# R mirt's fit of two waves of binary anchors, with groups or with covariates. Usage: trial.R REQUEST.json
# The request has the answers by person and column, wave 1 first, and `group` or centred `covariates`.
# Prints the log-likelihood and the trait's parameters, as JSON.
suppressMessages(library(mirt))
request <- jsonlite::fromJSON(commandArgs(TRUE)[1])
answers <- as.data.frame(request$answers)
items <- ncol(answers) / 2
loading <- outer(rep(1:2, each = items), 1:2, "==") * 1
colnames(loading) <- c("F1", "F2")
structure <- mirt.model(loading, COV = diag(2) == 0)
fitted <- function(...) {
  if (is.null(request$group)) {
    mirt(answers, structure, covdata = as.data.frame(request$covariates), formula = ~., ...)
  } else {
    multipleGroup(answers, structure, group = factor(request$group), ...)
  }
}

table <- fitted(pars = "values")
tied <- table$est & table$item %in% names(answers)
owner <- paste(match(table$item, names(answers)) %% items, substr(table$name, 1, 1))[tied]
table$value[tied] <- ave(table$value[tied], owner)
population <- table$item == "GROUP"
table$est[population] <- table$group[population] != table$group[1] | !table$name[population] %in% c("MEAN_1", "COV_11")
if (is.null(request$group)) {  # the regression's intercept is then the mean
  table$est[table$name == "MEAN_2"] <- FALSE
  table$est[table$name == "F2_(Intercept)"] <- TRUE
}
fit <- fitted(pars = table, constrain = unname(split(table$parnum[tied], owner)), quadpts = 27, TOL = 2e-6,
              verbose = FALSE, technical = list(NCYCLES = 1000, theta_lim = c(-7, 7)))
found <- mod2values(fit)
found <- found[!found$item %in% names(answers), ]
cat(jsonlite::toJSON(list(loglik = extract.mirt(fit, "logLik"),
                          values = as.list(setNames(found$value, paste(found$group, found$name)))),
                     digits = 6, auto_unbox = TRUE))
