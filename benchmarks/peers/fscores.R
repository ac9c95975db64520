# R mirt's person scores at given item parameters. Usage: fscores.R REQUEST.json
# The request has the answers by item version (null where absent), each version's wave, slope and intercepts,
# and the trait's mean and covariance. Prints the scores and the CPU seconds of each method as JSON.
suppressMessages(library(mirt))
request <- jsonlite::fromJSON(commandArgs(TRUE)[1], simplifyDataFrame = FALSE)
versions <- request$versions
answers <- as.data.frame(lapply(versions, function(version) version$answers))
waves <- length(request$mean)

loading <- outer(sapply(versions, function(version) version$wave), seq_len(waves), "==") * 1
colnames(loading) <- paste0("F", seq_len(waves))
structure <- mirt.model(loading, COV = diag(waves) == 0)
values <- mirt(answers, structure, "gpcm", pars = "values")
set <- function(item, name, value) values$value[values$item == item & values$name == name] <<- value
for (name in names(versions)) {
  version <- versions[[name]]
  set(name, paste0("a", version$wave), version$slope)
  for (k in seq_along(version$intercepts)) set(name, paste0("d", k), version$intercepts[k])
}
for (t in seq_len(waves)) {
  set("GROUP", paste0("MEAN_", t), request$mean[t])
  for (s in seq_len(t)) set("GROUP", paste0("COV_", t, s), request$covariance[t, s])
}
values$est <- FALSE
fit <- mirt(answers, structure, "gpcm", pars = values, verbose = FALSE)

score <- function(method) {
  # mirt's default grid and tolerance are too coarse for three decimals.
  precise <- if (method == "EAP") list(quadpts = 101, theta_lim = c(-8, 8)) else list(gradtol = 1e-9)
  arguments <- c(list(fit, method = method, full.scores.SE = TRUE), if (request$precise) precise)
  seconds <- system.time(scores <- suppressWarnings(do.call(fscores, arguments)))
  list(cpu_seconds = seconds[[1]] + seconds[[2]], scores = unname(unclass(scores)))
}
cat(jsonlite::toJSON(list(ml = score("ML"), wle = score("WLE"), eap = score("EAP")),
                     digits = 6, auto_unbox = TRUE, na = "null"))
