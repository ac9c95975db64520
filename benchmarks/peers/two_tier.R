# Fit a stable effect on every item as R mirt's two-tier model. Usage: two_tier.R REQUEST.json
# The request is that of longitudinal.R, for binary items that are all anchors.
suppressMessages(library(mirt))
request <- jsonlite::fromJSON(commandArgs(TRUE)[1], simplifyDataFrame = FALSE)
answers <- as.data.frame(lapply(request$columns, function(column) column$answers))
version <- sapply(request$columns, function(column) column$version)
wave <- sapply(request$columns, function(column) column$wave)
specific <- match(version, unique(version))
loading <- outer(wave, 1:2, "==") * 1
colnames(loading) <- c("F1", "F2")
structure <- mirt.model(loading, COV = diag(2) == 0)

table <- bfactor(answers, specific, structure, pars = "values")
tied <- table$est & table$item != "GROUP"
role <- ifelse(table$name == "d", "intercept", ifelse(table$name %in% c("a1", "a2"), "slope", "effect"))
owner <- paste(version[table$item], role)[tied]
table$value[tied] <- ave(ifelse(role == "intercept", table$value, 1)[tied], owner)
table$est[table$name %in% c("MEAN_2", "COV_22")] <- TRUE

seconds <- system.time(fit <- bfactor(answers, specific, structure, pars = table, SE = request$se,
                                      constrain = unname(split(table$parnum[tied], owner)), verbose = FALSE))
cat(jsonlite::toJSON(list(loglik = extract.mirt(fit, "logLik"), cpu_seconds = seconds[[1]] + seconds[[2]],
                          program = paste("R mirt", packageVersion("mirt"))), digits = 8, auto_unbox = TRUE))
