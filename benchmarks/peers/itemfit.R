# R mirt's own fit of one wave, with its S-X2 and its marginal reliability. Usage: itemfit.R REQUEST.json
# The request has the answers by person and item, and mirt's item type. Prints JSON.
suppressMessages(library(mirt))
request <- jsonlite::fromJSON(commandArgs(TRUE)[1])
fit <- mirt(as.data.frame(request$answers), 1, request$itemtype, TOL = 1e-7, quadpts = 121, verbose = FALSE,
            technical = list(NCYCLES = 5000))
found <- itemfit(fit, "S_X2", quadpts = 121)
# marginal_rxx takes the trait's SD to be 1, which it is only where slopes are free.
reliability <- if (request$itemtype == "Rasch") NA else marginal_rxx(fit)
cat(jsonlite::toJSON(list(s_x2 = found$S_X2, df = found$df.S_X2, p = found$p.S_X2, reliability = reliability),
                     digits = 6, auto_unbox = TRUE, na = "null"))
