# Writes grammar.json: random formulas and expressions, with what R makes of them. Run from this folder with Rscript.
set.seed(1)
rows <- 40
table <- data.frame(
  x = round(rnorm(rows), 2), z = round(runif(rows, 1, 3), 2), k = sample(0:3, rows, TRUE),
  a = sample(c("p", "q", "r"), rows, TRUE), b = sample(c("s", "t"), rows, TRUE), d = sample(c("u", "v", "w"), rows, TRUE),
  gap = sample(c(1, 2, NA), rows, TRUE), word = sample(c("p", "q", NA), rows, TRUE), stringsAsFactors = TRUE
)
one_of <- function(...) sample(c(...), 1)
bracketed <- function(text, share) if (runif(1) < share) paste0("(", text, ")") else text

terms_of <- function(depth) {
  if (depth == 0 || runif(1) < 0.15) return(one_of("x", "z", "a", "b", "d", "log(z)", "I(x > 0)"))
  if (runif(1) < 0.08) return(sprintf("(%s + a + z)^2", terms_of(depth - 1)))
  bracketed(paste(terms_of(depth - 1), one_of("+", "+", "+", ":", ":", "*", "/", "-", "%in%"), terms_of(depth - 1)), 0.3)
}
# A weighted sum of each column stands for the column.
formulas <- list()
while (length(formulas) < 300) {
  formula <- paste("~", terms_of(sample(1:3, 1)), one_of("", "", "", "+ 0", "- 1"))
  columns <- model.matrix(as.formula(formula), table)
  if (ncol(columns) %in% 2:30) formulas[[paste("y", formula)]] <- I(unname(colSums(columns * sqrt(1:rows))))
}

number <- function(depth) {
  if (depth == 0) return(one_of("x", "z", "k", "gap", "2", "0.5"))
  inner <- function() number(depth - 1)
  bracketed(switch(one_of("sum", "sum", "sum", "minus", "power", "call", "pair", "choice", "member"),
    sum = paste(inner(), one_of("+", "-", "*"), inner()), minus = paste0("-", inner()),
    power = paste0(inner(), one_of("^2", " / z", " * z^-k", " / z / 2")),
    call = sprintf("%s(%s)", one_of("abs", "sin", "floor", "round"), inner()),
    pair = sprintf("%s(%s, %s)", one_of("pmin", "pmax"), inner(), inner()),
    choice = sprintf("ifelse(%s, %s, %s)", test(depth - 1), inner(), inner()),
    member = paste(inner(), one_of("+", "*"), one_of("k", "gap", "-k"), "%in% c(-1, 2)")
  ), 0.3)
}
test <- function(depth) {
  if (depth == 0) return(one_of("a == 'p'", "word != 'q'", "word %in% c('p')", "gap %in% c(1, 3)", "k > 1", "gap <= 1"))
  bracketed(switch(one_of("both", "both", "not", "order"),
    both = paste(test(depth - 1), one_of("&", "|"), test(depth - 1)), not = paste0("!", test(depth - 1)),
    order = paste(number(depth - 1), one_of("<", ">=", "==", "!="), number(depth - 1))
  ), 0.3)
}
expressions <- list()
while (length(expressions) < 300) {
  text <- if (runif(1) < 0.5) number(sample(1:3, 1)) else test(sample(1:3, 1))
  values <- as.numeric(eval(str2lang(text), table))
  if (length(values) == rows && all(abs(values) < 1e6, na.rm = TRUE)) expressions[[text]] <- head(values, 16)
}
jsonlite::write_json(
  list(table = table, formulas = formulas, expressions = expressions), "grammar.json", digits = 7, na = "null"
)
