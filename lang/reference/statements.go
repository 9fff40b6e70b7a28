package reference

// smallModel is quick under every task.
const smallModel = `param theta ~ normal(0, 5)
unit {
  latent e ~ normal(0, 1)
  observe y ~ normal(theta + e, 0.5)
}
data simulate(units = 20) at theta = 1
`

const definingModel = `const noise = 0.1
fn decay(time, rate = 1) = exp(-rate * time)
param k ~ lognormal(0, 1)
axis t = interval(0, 2, points = 21)
let area = integral(decay(t, k), t)
unit {
  input dose
  observe y ~ normal(dose * area, noise)
}
report half_life = log(2) / k
data simulate(units = 20) at k = 0.7, dose ~ uniform(1, 2)
`

const importingModel = `import "operators.hbm"
param theta ~ normal(0, 5)
unit {
  observe y ~ normal(twice(theta), 1)
}
data simulate(units = 20) at theta = 1
`

func statements() []Entry {
	statement := func(name, form, doc, example string) Entry {
		return Entry{name, Statement, "Statements", form, doc, example}
	}
	return []Entry{
		statement("const", "const name = value", "A value that is known before the run. `--set name=value` replaces it.", definingModel),
		statement("param", "param name[size] ~ law", "An unknown that all units share, with its prior. The size may be left out.", smallModel),
		statement("axis", "axis name = interval(start, end, points)", "A grid for fields. As a value, it stands for its coordinates.", definingModel),
		statement("let", "let name = value", "A name for a value.", definingModel),
		statement("fn", "fn name(a, b = default) = value",
			"A function. A longer one has a block, `{ … }`, of `let` statements and a `return`. The comment above it is its documentation.", definingModel),
		statement("import", `import "file.hbm"`, "The `fn` and `const` definitions of another file, by a path relative to this one.", importingModel),
		statement("unit", "unit by column { … }",
			"What is repeated independently: for each row of the data, or with `by`, for each group of rows that agree in that column.", smallModel),
		statement("input", `input name[] from "header" default value`,
			"A known covariate of the unit, or with `[]`, of each of its rows. `from` names its column, and `default` fills empty cells.", definingModel),
		statement("latent", "latent name[size] ~ law", "A random value that is drawn anew for each unit and never seen.", smallModel),
		statement("observe", "observe name ~ law if condition",
			"A measurement. `observe name = value` has no further noise, and `if` picks the rows that count.", smallModel),
		statement("report", "report name = value", "A derived value to summarise; inside `unit`, one for each unit.", definingModel),
		statement("data", "data simulate(units = n) at settings",
			"Where the data come from: a simulation at the true values given, or, as `data \"file.csv\"`, a file. `--data` replaces it.", smallModel),
		statement("run", "run task(options) at settings",
			"An analysis. A list in the `at` clause sweeps over its values. A model without one runs `posterior`.",
			smallModel+"run fisher at theta = [0, 1]\n"),
	}
}
