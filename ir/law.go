package ir

// Law is a probability law whose arguments are nodes. It offers what it has and leaves the rest nil;
// the planner picks a likelihood first, and only then asks for draws, moments or a density.
type Law struct {
	Name string
	// Shape is that of one draw: the law's arguments, broadcast, with Event.
	Shape Shape
	// Event holds the dimensions along which the entries of a draw depend on each other. Along all
	// others they are independent.
	Event Shape

	// Draw returns a new draw over shape, which covers Shape, as a map of new Noise leaves. It is nil
	// for an improper law.
	Draw func(shape Shape) *Node
	// LogDensity returns the log density or mass at x, with all constants, for each entry outside
	// Event. Outside the support it is −∞.
	LogDensity func(x *Node) *Node
	// Mean and Variance are given for each entry, by laws with no Event whose variance can be finite.
	Mean, Variance *Node
	// Lower and Upper bound the support.
	Lower, Upper *Node
	// LogCDF and LogSurvival return log P(X ≤ x) and log P(X > x), and Quantile inverts the first
	// probability. They are for laws with no Event.
	LogCDF, LogSurvival, Quantile func(x *Node) *Node

	// Normal says that the law is that of Mean + √Variance·Z.
	Normal bool
	// Discrete says that LogDensity is a mass, at least somewhere.
	Discrete bool
	// Outcomes is the number of names that an observation of this law takes, if more than one. They
	// are the entries along List(Outcomes), which is in Event.
	Outcomes int
	// Chart gives free coordinates to a law that lives on a curved set.
	Chart *Chart
	// Chain is set by a Gauss–Markov process.
	Chain *Chain
	// Stepwise, if set, is a Draw of a path in which each step has noise of its own.
	Stepwise func(shape Shape) *Node
	// Lifetime is set by a law of a time and a status.
	Lifetime *Lifetime
	// Process is set by a law of random measures, and From by the law of a draw from one.
	Process *Process
	From    *Measure
}

// Chain writes a draw as Scale·z, where z[i] = Decay[i]·z[i−1] + √Variance[i]·e[i] for standard normals e, and
// the first has no Decay.
type Chain struct {
	Along                  *Dim
	Decay, Variance, Scale *Node
}

// StationaryChain returns the chain with standard deviation sd in which neighbours have the correlation exp(logDecay).
func StationaryChain(along *Dim, logDecay, sd *Node) *Chain {
	g := sd.Graph
	later := g.Tabulate(along, func(i int) float64 { return float64(min(i, 1)) })
	return &Chain{along, logDecay.Exp(), Select(later, logDecay.Times(2).Expm1().Neg(), g.Number(1)), sd}
}

// Lifetime describes a right-censored time to an event, whose cumulative hazard is Risk·Cumulative.
type Lifetime struct {
	Axis             *Axis
	Cumulative, Risk *Node // Cumulative is a field over Axis
	// Informative says that the law of the censoring has unknowns, and so is part of the likelihood.
	Informative bool
}

// Chart writes a value as a function of independent coordinates.
type Chart struct {
	Law         *Law // of the coordinates
	Value       func(coordinates *Node) *Node
	Coordinates func(value *Node) *Node
}

// Describe names the law.
func (l *Law) Describe() string { return "the law " + l.Name }

// PointMass returns the law of a value that is observed with no further noise.
func PointMass(value *Node) *Law {
	return &Law{
		Name:     "point mass",
		Shape:    value.Shape,
		Draw:     func(shape Shape) *Node { return value.Expand(shape...) },
		Mean:     value,
		Variance: value.Graph.Number(0),
		Normal:   true,
	}
}
