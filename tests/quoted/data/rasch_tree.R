# Simulates rasch_tree.csv, and stores in rasch_tree.json what R gives for it. Run it in this folder:
#   Rscript rasch_tree.R
suppressMessages(library(psychotree))
set.seed(11)
n <- 1200
items <- sprintf("q%02d", 1:10)

# No two persons have the same age, so R tests the same cut points as we do.
persons <- data.frame(
  age = sample(1800:6500, n) / 100,
  sex = factor(sample(c("f", "m"), n, TRUE)),
  school = factor(sample(c("east", "north", "west"), n, TRUE))
)
man <- persons$sex == "m"

# How much harder an item is on the right, by the node that it splits. A lower split's effects average about 0.
planted <- list("1" = c(q02 = 1.5, q06 = -0.45, q08 = -1.2), "2" = c(q09 = -1.2), "5" = c(q05 = 1.7))
contrast <- list("1" = man, "2" = (!man) * ((persons$school == "west") - 1 / 3), "5" = man * ((persons$age > 40) - 0.5))
difficulty <- matrix(seq(-1.5, 1.5, length.out = 10), n, 10, byrow = TRUE, dimnames = list(NULL, items))
for (id in names(planted)) {
  shifted <- names(planted[[id]])
  difficulty[, shifted] <- difficulty[, shifted] + outer(contrast[[id]], planted[[id]])
}
answers <- 1L * (matrix(rlogis(n * 10), n) < rnorm(n, 0.3 * man, 1.2) - difficulty)
write.csv(cbind(id = sprintf("p%04d", sample(n)), answers, persons), "rasch_tree.csv", row.names = FALSE, quote = FALSE)

fitted <- function(rows) {
  model <- raschmodel(answers[rows, ], reltol = 1e-14)
  list(
    n = length(rows), loglik = model$loglik,
    difficulty = as.vector(itempar(model)), covariance = unname(vcov(itempar(model)))
  )
}

# Persons are matched on the studied item and the items that have no DIF in truth.
mantel_haenszel <- function(item, left, right, clean) {
  rows <- c(left, right)
  score <- rowSums(answers[rows, union(clean, item)])
  counts <- table(factor(rows %in% right), factor(answers[rows, item], 1:0), score)
  test <- mantelhaen.test(counts[, , apply(counts, 3, sum) > 1], correct = FALSE)
  list(odds_ratio = unname(test$estimate), log_se = diff(log(test$conf.int)) / 2 / qnorm(0.975), p = test$p.value)
}

data <- persons
data$answers <- answers
tree <- raschtree(answers ~ age + sex + school, data = data, reltol = 1e-14)
leaf <- unname(predict(tree, type = "node"))
rows_of <- function(id) which(leaf %in% partykit::nodeids(tree, from = id, terminal = TRUE))

described <- function(node) {
  id <- partykit::id_node(node)
  tests <- partykit::info_node(node)$test
  found <- c(list(id = id), fitted(rows_of(id)))
  found$statistic <- as.list(tests["statistic", ])
  found$p_adjusted <- as.list(tests["p.value", ])
  if (!partykit::is.terminal(node)) {
    split <- partykit::split_node(node)
    found$children <- sapply(partykit::kids_node(node), partykit::id_node)
    found$variable <- names(tree$data)[partykit::varid_split(split)]
    found$cut <- partykit::breaks_split(split)
    if (is.null(found$cut)) found$left_levels <- I(levels(persons[[found$variable]])[partykit::index_split(split) == 1])
    found$planted <- as.list(planted[[as.character(id)]])
    sides <- lapply(found$children, rows_of)
    clean <- setdiff(items, names(found$planted))
    found$mantel_haenszel <- lapply(items, mantel_haenszel, sides[[1]], sides[[2]], clean)
  }
  found
}

# The sum of two neighbouring items is a partial credit item with three categories.
sums <- answers[, c(TRUE, FALSE)] + answers[, c(FALSE, TRUE)]
partial_credit <- function(rows) {
  model <- pcmodel(sums[rows, ], reltol = 1e-14)
  steps <- threshpar(model, type = "mode", vcov = TRUE)
  list(
    difficulty = as.vector(itempar(model)), covariance = unname(vcov(itempar(model))),
    thresholds = unname(unlist(steps)), threshold_se = unname(sqrt(diag(vcov(steps))))
  )
}

low <- rowSums(answers) <= median(rowSums(answers))
result <- list(
  nodes = unname(partykit::nodeapply(tree, partykit::nodeids(tree), described)),
  low = fitted(which(low)), high = fitted(which(!low)),
  partial_credit = list(partial_credit(!man), partial_credit(man)), leaf_of_row = leaf
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = I(10), na = "null"), "rasch_tree.json")
