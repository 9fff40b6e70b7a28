package result

// PerUnit holds the posteriors of the reports inside the unit block.
type PerUnit struct {
	// UnitColumn is the column of "unit by", or empty. UnitLabels has its value, or the unit's number, for each unit.
	UnitColumn  string       `json:"unit_column,omitempty"`
	UnitLabels  []string     `json:"unit_labels,omitempty"`
	UnitReports []UnitReport `json:"unit_reports,omitempty"`
}

// UnitReport is one report's posterior in every unit. Each matrix has a row for each unit, which holds the
// report's entries with the last index fastest. A report with a value for each of a unit's rows has rows of
// differing length.
type UnitReport struct {
	Name string `json:"name"`
	// Entries names the entries of a number, a list or a matrix. It is empty for what runs over rows or axes.
	Entries []string `json:"entries"`
	// Axes names the axes of a field.
	Axes  []string `json:"axes"`
	Mean  Matrix   `json:"mean"`
	SD    Matrix   `json:"sd"`
	Lower Matrix   `json:"lower"`
	Upper Matrix   `json:"upper"`
}
