# Fit a longitudinal model with R mirt or TAM. Usage: longitudinal.R REQUEST.json
# The request has a column of answers for each item version at each wave; columns of one version share their
# parameters. Prints the log-likelihood and the CPU seconds of the fitting call alone, as JSON.
request <- jsonlite::fromJSON(commandArgs(TRUE)[1], simplifyDataFrame = FALSE)
answers <- as.data.frame(lapply(request$columns, function(column) column$answers))
version <- sapply(request$columns, function(column) column$version)
wave <- sapply(request$columns, function(column) column$wave)
loading <- outer(wave, seq_len(max(wave)), "==") * 1
colnames(loading) <- paste0("F", seq_len(max(wave)))

timed <- function(call) {
  seconds <- system.time(value <- call)
  list(value = value, cpu_seconds = seconds[[1]] + seconds[[2]])
}

with_mirt <- function() {
  suppressMessages(library(mirt))
  structure <- mirt.model(loading, COV = diag(max(wave)) == 0)
  type <- if (isTRUE(request$graded)) "graded" else if (max(answers, na.rm = TRUE) > 1) "gpcm" else "2PL"
  table <- mirt(answers, structure, type, pars = "values")
  slope <- table$name == paste0("a", wave[table$item])
  intercept <- startsWith(table$name, "d") & table$est
  table$value[slope] <- 1
  table$est[slope] <- request$slopes
  population <- table$item == "GROUP"
  table$est[population] <- !table$name[population] %in% c("MEAN_1", if (request$slopes) "COV_11")

  tied <- (slope | intercept) & table$est
  owner <- paste(version[table$item], ifelse(slope, "slope", table$name))[tied]
  table$value[tied] <- ave(table$value[tied], owner)
  ties <- split(table$parnum[tied], owner)
  arguments <- list(answers, structure, type, pars = table, constrain = unname(ties[lengths(ties) > 1]),
                    SE = request$se, verbose = FALSE)
  settings <- request$settings
  if (!is.null(settings$technical$theta_lim)) settings$technical$theta_lim <- unlist(settings$technical$theta_lim)
  run <- timed(do.call(mirt, c(arguments, settings)))
  list(loglik = extract.mirt(run$value, "logLik"), cpu_seconds = run$cpu_seconds,
       program = paste("R mirt", packageVersion("mirt")))
}

# The binary Rasch model only.
with_tam <- function() {
  design <- array(0, c(ncol(answers), 2, length(unique(version))),
                  list(names(answers), NULL, unique(version)))
  design[, 2, ] <- -outer(version, unique(version), "==")
  loadNamespace("TAM")
  run <- timed(TAM::tam.mml(answers, A = design, Q = loading, beta.fixed = cbind(1, 1, 0), verbose = FALSE))
  list(loglik = -run$value$deviance / 2, cpu_seconds = run$cpu_seconds,
       program = paste("TAM", packageVersion("TAM")))
}

cat(jsonlite::toJSON(if (request$program == "tam") with_tam() else with_mirt(), digits = 8, auto_unbox = TRUE))
