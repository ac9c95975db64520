# R psychotree at its defaults, on a CSV file whose items are named i01, i02, ... Prints JSON.
#   Rscript tree.R tree FILE rasch|pcm [ORDERED,COVARIATES]   CPU seconds, each row's leaf, and every node
#   Rscript tree.R roots FILE rasch|pcm                       the root's smallest adjusted p in each `set`
suppressMessages(library(psychotree))
arguments <- commandArgs(TRUE)
file <- read.csv(arguments[2], stringsAsFactors = TRUE)
for (name in unlist(strsplit(arguments[-(1:3)], ","))) file[[name]] <- ordered(file[[name]])
items <- grep("^i[0-9]+$", names(file), value = TRUE)
covariates <- setdiff(names(file), c(items, "set"))
method <- if (arguments[3] == "pcm") pctree else raschtree

prepared <- function(rows) {
  data <- droplevels(rows[covariates])
  answers <- as.matrix(rows[items])
  data$answers <- if (anyNA(answers)) itemresp(answers) else answers # a matrix would lose incomplete rows
  data
}
grow <- function(data, ...) method(reformulate(covariates, "answers"), data = data, ...)

described <- function(node) {
  info <- partykit::info_node(node)
  list(
    n = info$nobs, loglik = -info$objfun, statistics = as.list(setNames(info$test[1, ], colnames(info$test))),
    coef = unname(coef(info$object)), se = unname(sqrt(diag(vcov(info$object))))
  )
}

if (arguments[1] == "tree") {
  data <- prepared(file)
  cpu <- system.time(tree <- grow(data))
  result <- list(
    seconds = cpu[[1]] + cpu[[2]], leaves = unname(predict(tree, type = "node")),
    nodes = unname(partykit::nodeapply(tree, partykit::nodeids(tree), described))
  )
} else {
  # Only the root's tests decide whether a tree splits. A tiny alpha spares the search for the cut point.
  result <- vapply(split(file, file$set), function(rows) {
    tests <- partykit::info_node(partykit::node_party(grow(prepared(rows), alpha = 1e-300)))$test
    min(tests["p.value", ], 1, na.rm = TRUE)
  }, 0, USE.NAMES = FALSE)
}
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = 9))
